"""Many agents printing at once, with followers."""

import fcntl
import json
import shlex
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TextIO

from bench.measuring import Row, Size, check, ms, timed
from bench.workspace import FOXFLOW, BenchWorkspace, temporary_workspace

LINE = 100
LINES_A_TICK, TICKS_A_SECOND = 10, 10
PRINTER = f"""
import fcntl, os, sys, time
print("ready", flush=True)
fcntl.flock(open("go"), fcntl.LOCK_SH)
time.sleep(os.getpid() % 100 / 1000)
began = time.monotonic()
for tick in range(int(sys.argv[1])):
    os.write(1, (b"x" * {LINE - 1} + b"\\n") * {LINES_A_TICK})
    time.sleep(max(began + (tick + 1) / {TICKS_A_SECOND} - time.monotonic(), 0))
fcntl.flock(open("leave"), fcntl.LOCK_SH)
"""


def many_agents(size: Size) -> Iterator[Row]:
    """Time `flow.status` while many agents print, and check that no output is dropped."""
    count, followers, seconds = size.pick(200, 2), size.pick(20, 1), size.pick(10, 1)
    ticks = seconds * TICKS_A_SECOND
    with temporary_workspace() as fox, _locked_file(fox, "go") as go, _locked_file(fox, "leave") as leave:
        cli_cmd = shlex.join([sys.executable, "-S", "-c", PRINTER, str(ticks)])
        agent = {"kind": "agent", "cli_cmd": cli_cmd, "output_mode": "session_summary", "for_each": "data"}
        fox.store("f", {"agent": agent}, max_parallel=count, output="done")
        run = fox.start("f", list(range(count)))
        files = [Path(fox.workspace.root, f"follower-{number}") for number in range(followers)]
        following = [_follow(fox, run, file) for file in files]
        with fox.connection() as call:
            while sum(e["data"]["event"] == "node.progress" for e in call("flow.logs", run=run)["logs"]) < count:
                time.sleep(0.2)
            status = partial(call, "flow.status", run=run)
            quiet = _sample(status, size.pick(2, 0.1))
            go.close()
            busy = _sample(status, seconds)
            leave.close()
            call("flow.wait", run=run)
        check(not any(process.wait() for process in following), "a follower failed")
        _check_nothing_dropped(fox, run, files, count * ticks * LINES_A_TICK)
    ratio = statistics.median(busy) / statistics.median(quiet)
    worst = f"99th percentile {ms(statistics.quantiles(busy, n=100)[98])}"
    figures = (
        f"nothing dropped; flow.status {ms(statistics.median(busy))} ({worst}), idle {ms(statistics.median(quiet))}"
    )
    yield Row(f"{count} agents at 10 KB/s, {followers} followers", figures, f"{ratio:.1f}x", "10x", ratio <= 10)


@contextmanager
def _locked_file(fox: BenchWorkspace, name: str) -> Iterator[TextIO]:
    """Lock a file, which holds the agents back until it is closed."""
    with Path(fox.workspace.root, name).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def _follow(fox: BenchWorkspace, run: str, path: Path) -> subprocess.Popen[bytes]:
    with path.open("wb") as file:
        return subprocess.Popen(
            [FOXFLOW, "flow", "logs", run, "--follow", "--workspace", fox.workspace.root], stdout=file
        )


def _sample(call: Callable[[], object], seconds: float) -> list[float]:
    end, samples = time.monotonic() + seconds, []
    while time.monotonic() < end or len(samples) < 2:
        samples.append(timed(call))
        time.sleep(0.02)
    return samples


def _check_nothing_dropped(fox: BenchWorkspace, run: str, files: list[Path], lines: int) -> None:
    printed = lines * (LINE - 1)
    casts = Path(fox.workspace.path("runs", run)).glob("*.cast*")
    recorded = sum(json.loads(line)[2].count("x") for cast in casts for line in cast.read_text().splitlines()[1:])
    check(recorded == printed, f"{recorded:,} of {printed:,} characters were recorded")
    journal = [json.loads(line) for line in files[0].read_bytes().splitlines()]
    check(
        [entry["meta"]["seq"] for entry in journal] == list(range(1, fox.call("flow.status", run=run)["seq"] + 1)),
        "a follower missed entries",
    )
    check(all(file.read_bytes() == files[0].read_bytes() for file in files), "the followers differ")
    logged = sum(
        entry["data"]["envelope"]["data"]["text"].count("x")
        for entry in journal
        if entry["data"]["event"] == "node.progress"
    )
    check(logged == printed, f"{logged:,} of {printed:,} characters were logged")
