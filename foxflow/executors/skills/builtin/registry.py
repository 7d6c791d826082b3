"""The built-in skills by name. A module has a `run(data)`, and is imported only by the process that runs it."""

from typing import NamedTuple


class BuiltInSkill(NamedTuple):
    module: str
    description: str


BUILT_IN = {
    "fs/ls": BuiltInSkill("fs_ls", "List a folder in the workspace."),
    "fs/read": BuiltInSkill("fs_read", "Read a file in the workspace as text."),
    "http/request": BuiltInSkill("http_request", "Send an HTTP request, and give its response."),
    "text/grep": BuiltInSkill("text_grep", "Find the lines that match a pattern, in text, a file or a folder."),
}
