import os

import pytest

import foxflow


@pytest.fixture
def client(fox, monkeypatch):
    """A daemon gets the environment of the process that starts it, which here is the test's."""
    for name in list(os.environ):
        if not name.startswith("PYTEST"):
            monkeypatch.delenv(name)
    for name, value in fox.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(fox.root)
    return foxflow.Client()
