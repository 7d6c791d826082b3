"""Tasks that wait for one another, and branches that land through the merge queue."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.measuring import Row, Size, check
from bench.workspace import temporary_workspace
from foxflow.model.values import Json

SLOTS = 8
MOST_CHECKS = 15


def landing(size: Size) -> Iterator[Row]:
    """Count the runs of a check, for branches that each add a file."""
    names: list[Json] = [f"branch-{number}" for number in range(size.pick(50, 2))]
    with temporary_workspace() as fox, tempfile.NamedTemporaryFile() as marks:
        fox.make_repository()
        start = fox.git("rev-parse", "HEAD").strip()
        for name in map(str, names):
            fox.git("checkout", "--quiet", "-b", name, start)
            Path(fox.workspace.root, name).touch()
            fox.git("add", name)
            fox.git("commit", "--quiet", "--message", name)
        fox.git("checkout", "--quiet", "--detach", start)
        verify: list[Json] = ["sh", "-c", 'echo >> "$0"; sleep "$1"', marks.name, size.pick("1", "0")]
        node = {"kind": "land", "for_each": "data", "from": "{{ item }}", "into": "target", "verify": verify}
        fox.store("land", {"land": node}, max_parallel=SLOTS, output="{{ nodes.land.data | length }}")
        seconds, checks = fox.run("land", names, len(names)), len(marks.read())
        check(set(fox.git("ls-tree", "--name-only", "target").split()) == {".gitignore", *names}, "the target's files")
    figures = f"{seconds:.1f} s, with a check that takes 1 s"
    yield Row(f"{len(names)} branches land together", figures, f"checks: {checks}", "15", checks <= MOST_CHECKS)


def task_graph(size: Size) -> Iterator[Row]:
    """Time random graphs of sleeping tasks, beside the least that each could take."""
    count, taken = size.pick(200, 5), []
    each = {"in": "data", "key": "item.id", "after": "item.deps"}
    with temporary_workspace() as fox:
        node = {"kind": "exec", "for_each": each, "run": ["sleep", "{{ item.seconds }}"]}
        fox.store("tasks", {"work": node}, max_parallel=SLOTS, output="{{ nodes.work.data | length }}")
        for seed in range(size.pick(3, 1)):
            tasks, bound = _draw_tasks(random.Random(seed), count, longest=size.pick(1.0, 0.01))
            taken.append((fox.run("tasks", tasks, count), bound))
    seconds, bound = max(taken, key=lambda pair: pair[0] / pair[1])
    figures = f"{seconds:.1f} s; its lower bound {bound:.1f} s (the worst of {len(taken)} graphs)"
    ratio = seconds / bound
    yield Row(f"{count} dependent tasks on {SLOTS} slots", figures, f"{ratio:.2f}x", "1.15x", ratio <= 1.15)


def _draw_tasks(draw: random.Random, count: int, longest: float) -> tuple[list[Json], float]:
    """Return tasks in no order, and the longer of their longest chain and their total time over the slots."""
    tasks: list[Json] = []
    ends: dict[str, float] = {}
    total = 0.0
    for name in (f"t{number}" for number in range(count)):
        deps = draw.sample(list(ends), min(len(ends), draw.randint(0, 3)))
        seconds = round(draw.uniform(longest / 10, longest), 3)
        ends[name], total = seconds + max((ends[each] for each in deps), default=0), total + seconds
        tasks.append({"id": name, "deps": [*deps], "seconds": seconds})
    draw.shuffle(tasks)
    return tasks, max(*ends.values(), total / SLOTS)
