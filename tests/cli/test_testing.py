"""`foxflow test`."""

import json
import signal
import socket

import pytest

from tests.cli.test_init import RECIPES
from tests.fakes import repository
from tests.workbench import PATIENCE, command, eventually

ASK = {"kind": "agent", "prompt": "Score it.", "schema": {"type": "object", "required": ["score"]}}


@pytest.fixture(autouse=True)
def leaves_nothing(fox, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("t")
    fox.env["TMPDIR"] = str(temporary)
    yield
    eventually(lambda: not fox.processes())
    assert [*temporary.iterdir(), *fox.root.rglob(".foxflow")] == []


def problems(fox, *paths):
    """By case, as `line: message`."""
    done = fox.cli("test", *paths)
    report = json.loads(done.stdout)["data"]
    assert report, done.stdout
    assert done.returncode == bool(report["failed"])
    return {test["case"]: [f"{p['line']}: {p['message']}" for p in test["problems"]] for test in report["tests"]}


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_recipe_passes_its_own_test(fox, recipe):
    repository(fox)
    (fox.home / ".gitconfig").unlink()
    assert fox.ok("init", recipe)["test"] == f"{recipe}.test.yaml"
    assert [found for found in problems(fox).values() if found] == []


def test_each_difference_is_reported_with_its_line(fox):
    inputs = {"n": {"type": "integer", "default": 1}}
    fox.flow_file({"nodes": {"ask": ASK | {"allow_failure": True}}, "output": "{{ nodes.ask.data }}", "inputs": inputs})
    cases = """
        cases:
          differs:
            mocks: {ask: {score: 4}}
            expect:
              nodes: {ask: skipped, aks: completed}
              output:
                score: 5
          should fail:
            mocks: {ask: {score: 4}}
            expect: {error: EAGENT}
          unmocked, and handled:
          bad mock:
            mocks:
              ask: {}
          bad input:
            inputs: {n: many}
    """
    fox.flow_file(cases, "f.test.yaml")
    found = problems(fox)
    assert found.pop("bad mock")[0].startswith("14: mocks.ask: ")
    assert found.pop("bad input")[0].startswith("16: ")
    assert found == {
        "differs": [
            "5: node ask: expected skipped, got completed",
            "5: node aks: expected completed, but the flow has no node 'aks'; did you mean 'ask'?",
            "7: output.score: expected 5, got 4",
        ],
        "should fail": ["10: error: expected EAGENT, but the run completed"],
        "unmocked, and handled": ["11: 'ask' has no mock, and a test starts no agent or gate"],
    }


def test_bad_files_are_refused_with_their_lines_and_ignored_ones_are_not_read(fox):
    repository(fox)
    fox.fails("ENOTFOUND", "test")
    fox.write(".gitignore", "vendor\n")
    fox.write("vendor/v.test.yaml", "[")
    fox.write("a.test.yaml", "mocks: {}\nexpect:\n  ouput: 1\nfiles: {../out: text}\n")
    fox.write("deep/b.test.yaml", "mocks: {}\nflow: missing.yaml\n")
    found = fox.fails("EARG", "test")["details"]["problems"]
    places = sorted((each["file"], each["line"]) for each in found)
    assert places == [("a.test.yaml", 3), ("a.test.yaml", 4), ("deep/b.test.yaml", 2)]
    assert any("did you mean 'output'?" in each["message"] for each in found)


def test_nothing_reaches_a_linked_worktree_or_its_repository(fox):
    git = repository(fox)
    git("worktree", "add", "--quiet", "-b", "side", "linked")
    linked = fox.root / "linked"
    fox.write("linked/state", "uncommitted\n")
    (linked / "link").symlink_to(linked / "state")
    script = """
        set -e; grep -q uncommitted state; test "$(git branch --show-current)" = side; test -z "$(git remote)"
        echo changed >link; grep -q changed state; git commit -qam Change; git branch -qD main
    """
    nodes = {"here": command(script), "apart": command("touch new", worktree=True, needs="here")}
    fox.flow_file({"nodes": nodes}, "linked/f.yaml")
    fox.write("linked/f.test.yaml", "expect: {nodes: {apart: completed}}")

    def snapshot():
        return {path: path.read_bytes() for path in fox.root.rglob("*") if path.is_file()}

    before = snapshot()
    as_in_a_hook = {"GIT_DIR": str(fox.root / ".git/worktrees/linked"), "FOXFLOW_WORKSPACE": str(linked)}
    done = fox.cli("test", cwd=linked, env=as_in_a_hook)
    assert done.returncode == 0, done.stdout
    assert snapshot() == before


BROKEN_GIT = {
    "an empty folder": lambda path: path.mkdir(),
    "a folder with only a HEAD": lambda path: (path.mkdir(), (path / "HEAD").write_text("ref: refs/heads/main\n")),
    "an empty file": lambda path: path.touch(),
    "a file that leads nowhere": lambda path: path.write_text("gitdir: gone\n"),
}


@pytest.mark.parametrize("broken", BROKEN_GIT)
@pytest.mark.parametrize("place", ["..", ".", "deep"])
def test_a_broken_dot_git_is_no_repository(fox, place, broken):
    fox.flow_file({"nodes": {"list": command("find . -name .git; cat deep/note")}})
    fox.write("f.test.yaml", "expect: {output: copied}")
    fox.write("deep/note", "copied")
    BROKEN_GIT[broken](fox.root / place / ".git")
    assert problems(fox) == {None: []}


def test_an_empty_dot_git_hides_neither_the_checkout_above_it_nor_a_submodules_files(fox):
    git = repository(fox)
    git("update-index", "--add", "--cacheinfo", f"160000,{git('rev-parse', 'HEAD')},module")
    for folder in ("deep", "module"):
        (fox.root / folder / ".git").mkdir(parents=True)
    fox.write("module/note", "copied")
    fox.flow_file({"nodes": {"read": command("git branch --show-current; cat ../module/note")}}, "deep/f.yaml")
    fox.write("deep/f.test.yaml", 'expect: {output: "main\\ncopied"}')
    assert fox.ok("test", cwd=fox.root / "deep")["passed"] == 1


def test_events_stay_off_the_configured_hub(fox):
    fox.flow_file({"nodes": {"tell": {"kind": "emit", "event": "done"}}})
    fox.write("f.test.yaml", "expect: {nodes: {tell: completed}}")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        fox.write("foxflow.toml", f"[events]\nhub = 'redis://127.0.0.1:{closed.getsockname()[1]}'\n")
        assert problems(fox) == {None: []}


def test_a_run_that_takes_too_long_is_stopped(fox):
    fox.flow_file({"nodes": {"slow": command("sleep 1000")}})
    fox.write("f.test.yaml", "mocks: {}\ntimeout: 100ms")
    [[problem]] = problems(fox).values()
    assert problem.startswith("2: timeout: after 100ms the run was still running")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_clears_everything_away(fox, number):
    fox.flow_file({"nodes": {"slow": command('touch "$HOME/begun"; sleep 1000')}})
    fox.write("f.test.yaml", "timeout: 1h")
    with fox.spawn("test") as process:
        eventually((fox.home / "begun").exists)
        process.send_signal(number)
        assert json.loads(process.communicate(timeout=PATIENCE)[0])["error"]["code"] == "ECANCELED"
