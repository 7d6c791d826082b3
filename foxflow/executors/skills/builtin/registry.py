"""The built-in skills by name. A module has a `run(data)`, and is imported only by the process that runs it."""

from typing import NamedTuple


class BuiltIn(NamedTuple):
    module: str
    description: str


BUILT_IN = {
    "fs/ls": BuiltIn("fs_ls", "List a folder in the workspace."),
    "fs/read": BuiltIn("fs_read", "Read a file in the workspace as text."),
    "http/request": BuiltIn("http_request", "Send an HTTP request, and give its response."),
    "text/grep": BuiltIn("text_grep", "Find the lines that match a pattern, in text, a file or a folder."),
}
