"""Getting a result out of an agent, in each output mode."""

from foxflow.executors.agents.adapter import PUSH_PREFIX
from foxflow.executors.agents.conversation import Conversation
from foxflow.executors.agents.final_message import json_in
from foxflow.executors.agents.prompt import how_to_push
from foxflow.executors.agents.reply import Reply
from foxflow.executors.agents.settings import Agent
from foxflow.executors.context import AttemptContext
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json

PUSHED = object()
"""In place of a result that the engine has already."""
_NOTHING = object()


async def obtain(
    conversation: Conversation, message: str, agent: Agent, context: AttemptContext, *, standing: Json = _NOTHING
) -> Json:
    """Say the message, and see what comes of it. A `standing` result holds unless a new one comes."""
    reply = await conversation.say(message)
    if agent.output_mode == "push":
        return await _reported(conversation, reply, context, standing)
    _ensure_sound(conversation, reply)
    if agent.output_mode == "session_summary":
        return {"summary": reply.text, "exit_code": reply.exit_code}
    if conversation.speaker.is_headless:  # any other was asked in its terminal
        _ensure_sound(conversation, reply := await conversation.say(agent.ask))
    return {"reply": reply.text}


async def _reported(conversation: Conversation, reply: Reply, context: AttemptContext, standing: Json) -> Json:
    """The push, else a final message that will do; else the agent is told once what is missing."""
    is_headless, revising = conversation.speaker.is_headless, standing is not _NOTHING
    may_remind = is_headless
    while True:
        pushed = context.log.end_turn(conversation.turns)
        if pushed and not (revising and reply.obstacle):  # that push may be from before the obstacle
            return PUSHED
        _ensure_sound(conversation, reply)
        flaw = ""
        for value in json_in(reply.text) if is_headless else ():
            if (fault := await _schema_fault(value, context)) is None:
                return value
            flaw = flaw or f", and the final message cannot stand for one: {fault}"
        if revising:
            return standing
        if not may_remind:
            cause = f"the agent exited with status {reply.exit_code} without reporting a result by `{PUSH_PREFIX}`"
            raise reply.no_result(cause + flaw, conversation.denials)
        may_remind = False
        otherwise = "If the command cannot be run, reply with the JSON alone."
        missing = f"You ended without reporting a result{flaw or '.'}"
        reply = await conversation.say(f"{missing}\n\n{how_to_push(context)}\n\n{otherwise}")


def _ensure_sound(conversation: Conversation, reply: Reply) -> None:
    if reply.failure:
        raise reply.no_result(f"{conversation.speaker.cli.name} failed: {reply.failure}", conversation.denials)


async def _schema_fault(value: Json, context: AttemptContext) -> str | None:
    try:
        context.run.config.limits.check(value, "it")
        if context.policy.schema is not None:
            await context.run.evaluator.check(context.policy.schema, value, "it")
    except FoxflowError as error:
        return error.message
    return None
