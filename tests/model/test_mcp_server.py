import pytest

from foxflow.model.errors import FoxflowError
from foxflow.model.mcp_server import McpServer, expand_variables


def test_a_default_stands_in_for_a_variable_that_is_unset_or_empty():
    text, variables = "${SET:-a} ${EMPTY:-b} ${UNSET:-http://c:1} [${UNSET:-}${EMPTY}]", {"SET": "${X}", "EMPTY": ""}
    server = McpServer(command="serve", env={"KEY": text})
    server.ensure_set("notes", variables)
    assert expand_variables(text, variables) == "${X} b http://c:1 []"
    with pytest.raises(FoxflowError, match="needs EMPTY to be set"):
        server.ensure_set("notes", {})
