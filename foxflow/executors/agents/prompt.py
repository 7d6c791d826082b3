"""What an agent is told."""

import json
import re
import shlex
from pathlib import Path

from foxflow.executors.agents.adapter import PUSH_PREFIX
from foxflow.executors.agents.briefing import role_text, skill_text
from foxflow.executors.agents.settings import Agent
from foxflow.executors.work import Work
from foxflow.model.values import Json

_INLINE_DATA = 20_000


def compose(agent: Agent, work: Work, input_file: str) -> str:
    workspace = Path(work.run.project)
    sections = [
        agent.role and role_text(agent.role, workspace, work.run.env),
        *(skill_text(name, workspace, work.run.env) for name in agent.skills),
        agent.prompt,
        _data(work, input_file),
        how_to_push(work) if agent.output_mode == "push" else None,
    ]
    return "\n\n".join(section for section in sections if section)


def how_to_push(work: Work) -> str:
    """The command is wholly literal, so that it passes an agent's allow rules and needs no variables."""
    where = ["--node", work.address, "--attempt", work.attempt_id, "--workspace", work.run.workspace.root]
    command = f"{PUSH_PREFIX} {work.run.run_id} {shlex.join(where)} --data '<JSON>'"
    schema = work.policy.schema
    paragraphs = [
        "## Reporting your result",
        "When your work is done, report the result by running this shell command, with your JSON in place of <JSON>:",
        command,
        "Write an apostrophe inside the JSON as \\u0027. For a large result, save it in a file and pass --data @FILE.",
        *(() if schema is None else ("The result must satisfy this JSON Schema:", fenced(schema))),
        "If the command reports an error, mend what it names and run it again. Once it succeeds, you are done.",
    ]
    return "\n\n".join(paragraphs)


def _data(work: Work, input_file: str) -> str | None:
    if work.prompt_has_data or work.data in (None, {}):
        return None
    shown = fenced(work.data)
    return f"## Your input\n\n{shown if len(shown) <= _INLINE_DATA else f'It is in the JSON file {input_file}'}"


def fenced(value: Json) -> str:
    language, text = (
        ("", value) if isinstance(value, str) else ("json", json.dumps(value, indent=2, ensure_ascii=False))
    )
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
