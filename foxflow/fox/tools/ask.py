"""The agent's own question to a person."""

from pydantic_ai import RunContext

from foxflow.fox.job import Job
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Object, encode
from foxflow.transforms import schemas


async def ask(ctx: RunContext[Job], question: str, schema: Object | None = None) -> str:
    """Ask the person something that you cannot find out yourself, and wait for the answer.

    Args:
        question: With all that they need to know in order to answer.
        schema: A JSON Schema for the answer. Without one, the answer is text.
    """
    schema = schema or {"type": "string"}
    if faults := schemas.faults(schema):
        raise FoxflowError("EARG", f"`schema`: {faults[0][1]}")
    with ctx.deps.off_the_clock():
        answer = ctx.deps.audience.ask(question, schema)
    if not answer.approved:
        raise FoxflowError("EPOLICY", f"The person declined to answer. {answer.comment or ''}".strip())
    return encode({"answer": answer.value, "comment": answer.comment})
