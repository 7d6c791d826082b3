"""Agents that each change a file in a worktree of a large repository, beside a shell that does the same."""

import os
import shlex
import statistics
import subprocess
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from bench.measuring import Row, Size, check, timed
from bench.workspace import ENV, BenchWorkspace, temporary_workspace

AT_ONCE = 8
AGENT = 'echo "$FOXFLOW_NODE_ID" >> 0/0; echo changed'
PEER = f"""
add="git worktree add --quiet -B $1-$2 $0/$1-$2"
$add || $add  # one can fail on the entry that another has half written
cd "$0/$1-$2" && FOXFLOW_NODE_ID=$2 sh -c {shlex.quote(AGENT)} && git commit --quiet --all --message "$2"
"""


class Samples:
    """The seconds, and the seconds of processor time, that each kind of work has taken."""

    def __init__(self, fox: BenchWorkspace) -> None:
        self._fox = fox
        self._taken: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def take(self, name: str, work: Callable[[], object]) -> None:
        os.sync()  # or this would pay for writing the last one's files
        before = self._processor_time()
        self._taken[name].append((timed(work), self._processor_time() - before))

    def row(self, work: str, name: str, peer: str, target: float, remark: str = "") -> Row:
        (ours, our_load), (theirs, their_load) = self._medians(name), self._medians(peer)
        figures = f"{ours:.1f} s ({our_load:.1f} s of CPU){remark}; {peer} {theirs:.1f} s ({their_load:.1f} s)"
        return Row(work, figures, f"{ours / theirs:.2f}x", f"{target}x", ours / theirs <= target)

    def _medians(self, name: str) -> Iterator[float]:
        return map(statistics.median, zip(*self._taken[name], strict=True))

    def _processor_time(self) -> float:
        return sum(os.times()[2:4]) + sum(sum(each.cpu_times()[:4]) for each in self._fox.processes())


def many_worktrees(size: Size) -> Iterator[Row]:
    """Time a run with and without its checkouts kept, a fork of it, and `gc`."""
    count, files, runs = size.pick(40, 2), size.pick(5000, 10), size.pick(2, 1)
    with temporary_workspace() as fox, tempfile.TemporaryDirectory() as elsewhere:
        _make_repository(fox, files)
        for keep in ("always", "never"):
            node = {"kind": "agent", "cli_cmd": shlex.join(["sh", "-c", AGENT]), "output_mode": "session_summary"}
            node |= {"for_each": {"in": "data", "parallel": AT_ONCE}, "worktree": {"keep": keep}}
            output = "{{ nodes.a.worktree | map(attribute='changed_files') | list }}"
            fox.store(keep, {"a": node}, max_parallel=AT_ONCE, output=output)
        samples, items, changed, seen = Samples(fox), list(range(count)), [["0/0"]] * count, [0]
        for run in range(runs):
            samples.take("the shell", partial(_run_peer, fox, elsewhere, f"peer-{run}", count))
            with _counting_checkouts(fox, seen):
                samples.take("never", partial(fox.run, "never", items, changed))
            samples.take("the run", partial(fox.run, "always", items, changed))
        samples.take("fork", partial(_fork, fox, changed))
        check(_checkouts(fox) == runs * count, f"there are {_checkouts(fox)} checkouts")
        samples.take("rm -r", partial(subprocess.run, ["rm", "-r", *Path(elsewhere).iterdir()], check=True))
        fox.git("worktree", "prune")
        samples.take("gc", partial(fox.call, "gc", keep=0, env=fox.env))
        check(not _checkouts(fox), "gc left checkouts")
    work = f"{count} agents in worktrees of {files:,} files"
    yield samples.row(f"{work}, `keep: never`", "never", "the shell", 0.8, f", at most {max(seen)} checkouts")
    yield samples.row("the same, by default", "the run", "the shell", 1.2)
    yield samples.row(f"a fork that reuses all {count}", "fork", "the run", 0.2, ", no new checkouts")
    yield samples.row(f"gc of {runs * count} checkouts", "gc", "rm -r", 1.5)


def _make_repository(fox: BenchWorkspace, files: int) -> None:
    for number in range(files):
        (path := Path(fox.workspace.root, str(number // 50), str(number))).parent.mkdir(exist_ok=True)
        path.write_text(f"line of file {number}\n" * 100)
    fox.make_repository()
    fox.git("repack", "-a", "-d", "--quiet")


def _run_peer(fox: BenchWorkspace, directory: str, name: str, count: int) -> None:
    argv = ["xargs", f"-P{AT_ONCE}", "-n1", "sh", "-c", PEER, directory, name]
    numbers = " ".join(map(str, range(count)))
    subprocess.run(argv, input=numbers, text=True, cwd=fox.workspace.root, env=ENV, check=True, capture_output=True)


def _fork(fox: BenchWorkspace, expected: list[list[str]]) -> None:
    check(fox.call("flow.fork", run="always", wait=True, env=fox.env)["output"] == expected, "the fork's output")


@contextmanager
def _counting_checkouts(fox: BenchWorkspace, seen: list[int]) -> Iterator[None]:
    """Add to a list how many more checkouts there are than before, four times a second."""
    before, is_over = _checkouts(fox), threading.Event()

    def count() -> None:
        while not is_over.wait(0.25):
            with suppress(FileNotFoundError):  # a folder went as it was read
                seen.append(_checkouts(fox) - before)

    (thread := threading.Thread(target=count)).start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def _checkouts(fox: BenchWorkspace) -> int:
    """Count the checkouts on the disk, spares included."""
    root = Path(fox.workspace.path("worktrees"))
    return len([*root.glob("*/[!.]*"), *root.glob("*/.spares/ready-*")])
