"""A flow on a real model. This file's name keeps it out of the suite; docs/fox.md says how to run it."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress

import httpx2
import pytest

from tests.workbench import eventually

SCHEMA = {
    "type": "object",
    "required": ["mood", "stars"],
    "properties": {"mood": {"enum": ["happy", "sad"]}, "stars": {"type": "integer", "minimum": 1, "maximum": 5}},
    "additionalProperties": False,
}


@pytest.fixture
def endpoint(tmp_path):
    program, weights = shutil.which("llama-server"), os.environ.get("FOXFLOW_TEST_GGUF")
    assert program, "put llama.cpp's llama-server on PATH"
    assert weights, "set FOXFLOW_TEST_GGUF to the model's file"
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    argv = [program, "--model", weights, "--host", "127.0.0.1", "--port", str(port), "--temp", "0", "--predict", "200"]

    def is_up():
        assert server.poll() is None, "the server exited"
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/health", trust_env=False).is_success

    with subprocess.Popen(argv, env={"HOME": str(tmp_path)}) as server:
        try:
            eventually(is_up)
            yield f"{url}/v1"
        finally:
            server.terminate()


@pytest.mark.parametrize("keys", [{"tools": []}, {"tools": ["read"]}], ids=["without tools", "with a tool"])
def test_a_small_model_gives_a_result_that_fits_the_schema(fox, endpoint, keys):
    fox.env["OPENAI_BASE_URL"] = endpoint
    prompt = "Rate this review: 'What a lovely book. I smiled all day.'"
    node = {"kind": "agent", "agent": "fox", "model": "small", "prompt": prompt, "schema": SCHEMA, **keys}
    result = fox.run({"nodes": {"rate": node | {"verify": "true"}}})
    assert (result["mood"] in ("happy", "sad"), result["stars"] in range(1, 6)) == (True, True)
    assert fox.ok("flow", "status", "f")["usage"]["output_tokens"] > 0
