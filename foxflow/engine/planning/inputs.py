"""A flow's declared inputs: their defaults, their types, and what `-i` means for each."""

from collections.abc import Mapping

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.values import Json, Object, as_text, parse, shortened
from foxflow.transforms.evaluator import Evaluator

Declared = Mapping[str, Object]


def parse_inputs(given: Json, typed: Mapping[str, str], declared: Declared | None) -> Json:
    """Return a run's inputs, from `--input` and each `-i`. A name that the flow does not declare is refused."""
    if typed:
        if not isinstance(given, dict):
            raise FoxflowError("EARG", "-i sets a key of the input, so --input has to be an object")
        given = given | {name: _read(name, text, (declared or {}).get(name, {})) for name, text in typed.items()}
    for name in given if declared is not None and isinstance(given, dict) else ():
        if declared is not None and name not in declared:
            raise FoxflowError("EARG", f"the flow has no input {name!r}{suggest(name, declared)}")
    return given


async def complete_inputs(given: Json, declared: Declared | None, evaluator: Evaluator) -> Json:
    """Return the inputs with their defaults filled in, each checked against its schema."""
    if declared is None:
        return given
    if not isinstance(given, dict | None):
        raise FoxflowError("EARG", f"the flow takes an object of its inputs, not {shortened(as_text(given), 60)!r}")
    inputs = {name: schema["default"] for name, schema in declared.items() if "default" in schema} | (given or {})
    if missing := [name for name in declared if name not in inputs]:
        wanted = ", ".join(_described(name, declared[name]) for name in missing)
        raise FoxflowError("EARG", f"the flow needs a value for {wanted}", {"missing": missing})
    for name, schema in declared.items():
        await evaluator.check(schema, inputs[name], f"the input {name!r}")
    return inputs


def _described(name: str, schema: Object) -> str:
    return f"the input {name!r}" + (f" ({schema['description']})" if "description" in schema else "")


def _read(name: str, text: str, schema: Object) -> Json:
    for choice in schema.get("enum", ()):
        if as_text(choice) == text:
            return choice
    types = _types(schema) or ["string" if isinstance(schema.get("default"), str | None) else "JSON"]
    if "string" in types:
        return text
    try:
        return parse(text, name)
    except FoxflowError:
        raise FoxflowError("ESCHEMA", f"the input {name!r} takes {' or '.join(types)}, which {text!r} is not") from None


def _types(schema: Object) -> list[str]:
    if types := schema.get("type"):
        return types if isinstance(types, list) else [types]
    choices = (*schema.get("anyOf", ()), *schema.get("oneOf", ()))
    return [name for choice in choices if isinstance(choice, dict) for name in _types(choice)]
