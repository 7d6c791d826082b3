"""A random backlog that is landed while the daemon is killed, and held against what its repository says afterwards."""

import random
from collections import Counter
from typing import NamedTuple

from tests.fakes import repository
from tests.workbench import command

_TASK = """
echo "$FOXFLOW_NODE_ID" >> "$HOME/$FOXFLOW_RUN_ID.starts"
for needed in $DEPS; do test -e "$needed" || echo "$NAME lacks $needed" >> "$HOME/$FOXFLOW_RUN_ID.early"; done
until [ -z "$RIVAL" ] || grep -q "^work.$RIVAL/code" "$HOME/$FOXFLOW_RUN_ID.starts"; do sleep 0.05; done
echo "$NAME" >> "$NAME"
test -z "$RIVAL" || echo "$NAME" >> "$FILE"
"""
"""Rivals wait for each other, so that neither can begin from what the other has landed."""
_RESOLVER = """
echo "$FOXFLOW_NODE_ID $FOXFLOW_ATTEMPT" >> "$HOME/$FOXFLOW_RUN_ID.starts"
rm -f mended-*.right
for file in mended-*.shared; do test ! -e "$file" || echo both > "$file"; done
"""
"""It mends the pairs that are named so, and leaves the others as they are."""
_CHECK = """
for left in *.left; do test ! -e "${left%.left}.right" || exit 1; done
! grep -qs '^<<<<<<<' *.shared
"""
_STRATEGIES = ("merge", "squash", "rebase")


class Task(NamedTuple):
    id: str
    deps: list[str]
    file: str = ""
    rival: str = ""
    """The task with which it conflicts, in one `.shared` file, or fails the check, as a `.left` and a `.right`."""

    @property
    def is_lost_to_its_rival(self):
        return self.file.startswith("unmended")


def plan(seed, count):
    """Draw tasks, among them pairs that conflict and pairs that fail together, of which an agent mends half."""
    draw, tasks = random.Random(seed), []
    for number in range(4 * max(1, count // 25)):
        stem, pair = f"{'un' * (number % 2)}mended-{number}", (f"a{number}", f"b{number}")
        endings = (".shared", ".shared") if number % 4 < 2 else (".left", ".right")
        tasks += [Task(pair[side], [], stem + endings[side], pair[1 - side]) for side in (0, 1)]
    while len(tasks) < count:
        tasks.append(Task(f"t{len(tasks)}", [task.id for task in draw.sample(tasks, draw.choice((0, 1, 1, 2)))]))
    draw.shuffle(tasks)
    return tasks


class Backlog:
    """Tasks, and the repository in which they land."""

    def __init__(self, fox, seed, count):
        self._fox, self._git, self._tasks, self._round = fox, repository(fox), plan(seed, count), seed
        for name, script in {"resolve.sh": _RESOLVER, "check.sh": _CHECK}.items():
            (fox.home / name).write_text(script)

    def land(self):
        """Run them, onto a new branch and with the next strategy. Give the number of processes, and the violations."""
        self._round += 1
        target = f"integration-{self._round}"
        run_id = self._fox.start(self._flow(target, _STRATEGIES[self._round % len(_STRATEGIES)]))
        results = dict(zip((task.id for task in self._tasks), self._wait(run_id), strict=True))
        starts = (self._fox.home / f"{run_id}.starts").read_text().splitlines()
        early = self._fox.home / f"{run_id}.early"
        faults = {
            "processes started again": [start for start, times in Counter(starts).items() if times > 1],
            "tasks began without what they need": early.exists() and early.read_text(),
            "the target held commits that fail the check": self._failing_commits(target),
            "tasks ended otherwise than they should": self._misjudged(results),
            "the target does not hold each landed task once": self._miscounted(results, target),
        }
        return len(starts), [f"{run_id}: {fault}: {evidence}" for fault, evidence in faults.items() if evidence]

    def _flow(self, target, strategy):
        names = {"NAME": "id", "FILE": "file", "RIVAL": "rival", "DEPS": "deps | join(' ')"}
        land = {"kind": "land", "needs": "code", "into": target, "strategy": strategy, "message": "Land {{ item.id }}"}
        land |= {"verify": 'sh "$HOME/check.sh"', "resolve": {"cli_cmd": f"sh {self._fox.home}/resolve.sh"}}
        work = {
            "kind": "flow",
            "for_each": {"in": [task._asdict() for task in self._tasks], "key": "item.id", "after": "item.deps"},
            "worktree": {"base": target, "keep": "failed"},
            "nodes": {
                "code": command(_TASK, env={name: f"{{{{ item.{value} }}}}" for name, value in names.items()}),
                "land": land,
            },
        }
        work["for_each"]["min_ok"] = 0
        return {"max_parallel": len(self._tasks), "nodes": {"work": work}}

    def _wait(self, run_id):
        """A command gives up on a daemon that keeps dying, and a log's follower does not."""
        with self._fox.spawn("flow", "logs", run_id, "--follow") as follower:
            try:
                follower.communicate(timeout=900)
            finally:
                follower.kill()
        return self._fox.ok("flow", "result", run_id)

    def _failing_commits(self, target):
        failing = []
        for commit in self._git("reflog", "--format=%H", target).split():
            files = self._git("ls-tree", "--name-only", commit).split()
            shared = [f"{commit}:{file}" for file in files if file.endswith(".shared")]
            clashes = any(file.replace(".left", ".right") in files for file in files if file.endswith(".left"))
            if clashes or (shared and "<<<<<<<" in self._git("show", *shared)):
                failing.append(commit)
        return failing

    def _misjudged(self, results):
        """One of each unmended pair fails, with its cause. What depends on that is skipped, and all else lands."""
        wrong = {}
        for task in self._tasks:
            error, blockers = results[task.id].get("error"), [each for each in task.deps if "error" in results[each]]
            if blockers:
                is_right = error and "skipped" in error["message"]
            elif task.is_lost_to_its_rival and "error" not in results[task.rival]:
                is_right = error and error["code"] == ("ECONFLICT" if task.file.endswith(".shared") else "EEXEC")
            else:
                is_right = not error
            if not is_right:
                wrong[task.id] = results[task.id]
        return wrong

    def _miscounted(self, results, target):
        landed = sorted(name for name, result in results.items() if "error" not in result)
        subjects = self._git("log", "--first-parent", "--format=%s", target).splitlines()
        committed = sorted(subject.removeprefix("Land ") for subject in subjects[:-1])
        files = sorted(results.keys() & self._git("ls-tree", "--name-only", target).split())
        written = self._git("show", *(f"{target}:{file}" for file in files)).split()
        return not landed == committed == files == written and (landed, committed, written)
