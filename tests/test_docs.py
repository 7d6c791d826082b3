"""The manual keeps up with the code."""

import re
from dataclasses import fields
from pathlib import Path
from typing import get_args

import pytest

from foxflow.engine.scheduler.state import TRANSITIONS
from foxflow.executors.agents.controls import Controls, ToolName
from foxflow.executors.agents.registry import ADAPTERS
from foxflow.executors.agents.settings import Agent
from foxflow.executors.registry import KINDS
from foxflow.model.config import AgentEntry, Limits
from foxflow.model.errors import Code
from foxflow.model.event_records import EVENT_TYPES
from foxflow.model.mcp_server import McpServer
from foxflow.model.policy import Policy, WorktreeSettings
from scripts import cli_reference

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [*sorted(ROOT.glob("docs/*.md")), ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md"]

NAMES = {
    "agents.md": [*ADAPTERS, *(field.name for field in fields(Agent))],
    "configuration.md": [field.name for field in (*fields(Limits), *fields(AgentEntry))],
    "envelopes.md": [*get_args(Code), *(each.name for each in EVENT_TYPES)],
    "flows.md": [*KINDS, *(field.name for field in fields(Policy))],
    "fox.md": [*(field.name for field in fields(Controls)), *get_args(ToolName)],
    "mcp.md": [field.name for field in fields(McpServer)],
    "worktrees.md": [field.name for field in fields(WorktreeSettings)],
}


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_is_current():
    assert cli_reference.PAGE.read_text() == cli_reference.reference(), "run `make docs`"


def test_the_phases_are_described_as_they_are():
    rows = re.findall(r"^\| `([A-Z]+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
    described = {phase: re.findall("[A-Z]+", following) for phase, following in rows}
    assert described == {phase.name: [each.name for each in following] for phase, following in TRANSITIONS.items()}


@pytest.mark.parametrize("page", [ROOT / "docs/architecture.md", ROOT / "CONTRIBUTING.md"], ids=lambda page: page.name)
def test_the_files_that_a_guide_names_exist(page):
    files = [str(path) for folder in ("foxflow", "tests") for path in (ROOT / folder).rglob("*.py")]
    named = re.findall(r"`([\w/]+\.py)`", page.read_text())
    assert [name for name in named if not any(file.endswith(f"/{name}") for file in files)] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES if f"({page.relative_to(ROOT)})" not in README.read_text()] == []


@pytest.mark.parametrize("page", NAMES)
def test_a_reference_page_leaves_no_name_out(page):
    text = (ROOT / "docs" / page).read_text()
    assert [name for name in NAMES[page] if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
