"""Nodes that count their own starts."""

from tests.workbench import command, eventually

_NOTE = 'echo "$FOXFLOW_NODE_ID $$" >> starts'


def counted(then="true", **keys):
    return command(f"{_NOTE}; {then}", **keys)


def held(then="true", **keys):
    """A counted node that goes on once the workspace has a file named `go`."""
    return counted(f"until [ -e go ]; do sleep 0.02; done; {then}", **keys)


def starts(fox):
    return sorted(address for address, _ in _notes(fox))


def started(fox, address):
    """Wait for an instance's first process, and give its pid."""
    return int(eventually(lambda: [pid for noted, pid in _notes(fox) if noted == address])[0])


def _notes(fox):
    path = fox.root / "starts"
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []
