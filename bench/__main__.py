"""`python -m bench [--tiny] [NAME…]`. A wrong answer fails it. A missed target is reported, and does not."""

import argparse

from bench import agents, backlog, cluster, latency, scale, throughput, web, worktrees
from bench.measuring import Size

BENCHMARKS = {
    "chain": throughput.jq_chain,
    "fan": throughput.fan,
    "processes": throughput.process_chain,
    "commands": latency.commands,
    "push": latency.push_to_start,
    "first": latency.first_command,
    "items": scale.items,
    "nodes": scale.nodes,
    "crowd": agents.many_agents,
    "worktrees": worktrees.many_worktrees,
    "landing": backlog.landing,
    "tasks": backlog.task_graph,
    "idle": scale.idle,
    "ended": scale.ended_runs,
    "output": scale.long_output,
    "history": latency.old_runs,
    "remote": cluster.remote,
    "page": web.large_page,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="check the answers only; the times then mean nothing")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - BENCHMARKS.keys():
        parser.error(f"no benchmark {unknown.pop()!r}")
    print("| work | measured | result | target |\n|---|---|---|---|")
    for name in arguments.names or BENCHMARKS:
        for row in BENCHMARKS[name](Size(arguments.tiny)):
            verdict = "" if arguments.tiny or row.met is None else ": met" if row.met else ": **missed**"
            print(f"| {row.work} | {row.figures} | {row.result} | {row.target}{verdict} |", flush=True)


if __name__ == "__main__":
    main()
