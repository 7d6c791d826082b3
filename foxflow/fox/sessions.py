"""Conversations on disk. One that a run began is kept beside that run's recordings, and is removed with them."""

import os
import re
from pathlib import Path

from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter
from ulid import ULID

from foxflow.model.errors import FoxflowError
from foxflow.model.secrets import Mask
from foxflow.model.values import encode
from foxflow.model.workspace import Workspace

_ID = re.compile(r"(?:(\w+)-)?\w+")


def new_session() -> str:
    return "-".join(filter(None, [os.environ.get("FOXFLOW_RUN_ID"), str(ULID())]))


def load_session(workspace: Workspace, session: str) -> list[ModelMessage]:
    try:
        return ModelMessagesTypeAdapter.validate_json(_path(workspace, session).read_bytes())
    except FileNotFoundError:
        raise FoxflowError("ENOTFOUND", f"there is no session {session!r} in {workspace.root}") from None
    except ValueError:
        raise FoxflowError("EPARSE", f"the session {session!r} is damaged") from None


def save_session(workspace: Workspace, session: str, messages: list[ModelMessage], secrets: list[str]) -> None:
    mask = Mask(secrets)
    mask.learn(os.environ)
    workspace.create()
    path = _path(workspace, session)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(
        encode(mask.value(ModelMessagesTypeAdapter.dump_python(messages, mode="json"))), "utf-8", "replace"
    )
    draft.replace(path)


def _path(workspace: Workspace, session: str) -> Path:
    if not (found := _ID.fullmatch(session)):
        raise FoxflowError("EARG", f"{session!r} is not the id of a session")
    folder = workspace.path("runs", found[1]) if found[1] else workspace.path("sessions")
    return Path(folder, f"{session}.json")
