"""LangGraph with a SQLite checkpoint after every step. Usage: chain|fan|exec N.

Only the second run is timed: imports, graph compilation, schema setup and warming up are not.
"""

import json
import operator
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from typing import Annotated, TypedDict

os.environ["LANGSMITH_TRACING"] = "false"

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class State(TypedDict):
    done: Annotated[int, operator.add]


def trivial(state):
    return {"done": 1}


def spawn(state):
    subprocess.run(["/bin/true"], check=True)
    return {"done": 1}


def build(workload, n):
    graph = StateGraph(State)
    if workload == "fan":
        graph.add_node("split", lambda state: {})
        graph.add_node("work", trivial)
        graph.add_node("join", lambda state: {})
        graph.add_edge(START, "split")
        graph.add_conditional_edges("split", lambda state: [Send("work", {})] * n)
        graph.add_edge("work", "join")
        graph.add_edge("join", END)
    else:
        # One node looping n times is the faster case for LangGraph: a chain of
        # 1000 distinct nodes is about 2.5 times slower.
        graph.add_node("work", {"chain": trivial, "exec": spawn}[workload])
        graph.add_edge(START, "work")
        graph.add_conditional_edges("work", lambda state: "work" if state["done"] < n else END)
    return graph


def cpu_seconds():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main():
    workload, n = sys.argv[1], int(sys.argv[2])
    with tempfile.TemporaryDirectory() as tmp:
        saver = SqliteSaver(sqlite3.connect(f"{tmp}/peer.db", check_same_thread=False))
        saver.setup()
        app = build(workload, n).compile(checkpointer=saver)
        for thread in ("warm-up", "bench"):
            config = {"configurable": {"thread_id": thread}, "recursion_limit": n + 10}
            wall, cpu = time.perf_counter(), cpu_seconds()
            result = app.invoke({"done": 0}, config, durability="sync")
            wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
        saver.conn.close()
    assert result["done"] == n
    print(
        json.dumps(
            {"peer": "langgraph", "workload": workload, "n": n, "wall_s": round(wall, 4), "cpu_s": round(cpu, 4)}
        )
    )


if __name__ == "__main__":
    main()
