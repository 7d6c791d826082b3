"""Write today's database, with ended and open runs in it, as a fixture: `database_fixture.py tests/releases/NAME`.

Do this once for each release that changes the format. A fixture is never edited.
"""

import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.releases.views import views
from tests.workbench import Workbench

ENDED = """
name: ended
description: Every way for a node to end.
inputs: {size: {type: integer, default: 2000}}
hooks: {after_run: "true"}
nodes:
  large: {kind: transform, transform: template, template: "{{ 'x' * inputs.size }}", cache: true}
  length: {kind: transform, transform: jq_filter, filter: length, needs: [{from: large, condition: data != ''}]}
  flaky: {kind: exec, run: echo no >&2; exit 3, retry: {max_attempts: 2, delay: 0}}
  handler: {kind: transform, transform: passthrough, needs: [{from: flaky, trigger: error}]}
  skipped: {kind: exec, run: "true", needs: flaky}
  items: {kind: exec, run: read n; exit $n, for_each: [0, 1], needs: length}
"""

OPEN = """
name: open
budget: {usd: 5}
nodes:
  first: {kind: exec, run: echo first >> started; echo 1}
  loop:
    kind: flow
    needs: first
    repeat: {until: data.done, max: 3}
    nodes:
      ask: {kind: gate, prompt: "Round {{ iteration }}?", schema: {required: [done]}}
  pushed: {kind: agent, agent: external, needs: loop, for_each: [only]}
  busy: {kind: exec, run: "echo busy >> started; until [ -e go ]; do sleep 0.02; done; echo $WHO"}
output: {loop: "{{ nodes.loop.data }}", pushed: "{{ nodes.pushed.data }}", busy: "{{ nodes.busy.data }}"}
"""


def main(target):
    with tempfile.TemporaryDirectory() as base:
        fox = Workbench(Path(base))
        try:
            _fill(fox)
            seen = views(fox)
            with closing(sqlite3.connect(fox.root / ".foxflow" / "flow.db")) as database:
                [(version,)] = database.execute("PRAGMA user_version")
                lines = [line for line in database.iterdump() if not line.startswith('INSERT INTO "receipts"')]
        finally:
            fox.close()
    target.with_suffix(".sql").write_text("\n".join([*lines, f"PRAGMA user_version = {version};", ""]))
    target.with_suffix(".json").write_text(json.dumps(seen, separators=(",", ":")) + "\n")


def _fill(fox):
    fox.build({"a": {"kind": "exec", "run": "true"}, "b": {"kind": "wait", "duration": 1}}, [("a", "b")], name="draft")
    fox.run_fails("EEXEC", ENDED)
    fox.fails("EEXEC", "flow", "retry", "ended", "--wait")
    fox.start(OPEN)
    fox.reach("open", loop="waiting", busy="running")
    fox.ok("flow", "output", "open", "--node", "pushed.0", "--data", {"kept": True})
    fox.ok("flow", "answer", "open", "--node", "ask", "--data", {"done": False})
    fox.reach("open", loop="waiting")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
