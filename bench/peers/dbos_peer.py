"""DBOS on SQLite, every step recorded. Usage: chain|fan|exec N.

Only the second run is timed: imports, launch, migrations and warming up are not.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time

from dbos import DBOS


@DBOS.step()
def trivial():
    return 1


@DBOS.step()
async def trivial_async():
    return 1


@DBOS.step()
def spawn():
    subprocess.run(["/bin/true"], check=True)
    return 1


@DBOS.workflow()
def chain(n):
    return sum(trivial() for _ in range(n))


@DBOS.workflow()
def exec_chain(n):
    return sum(spawn() for _ in range(n))


@DBOS.workflow()
async def fan(n):
    await trivial_async()
    results = await asyncio.gather(*(trivial_async() for _ in range(n)))
    await trivial_async()
    return sum(results)


def cpu_seconds():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def main():
    workload, n = sys.argv[1], int(sys.argv[2])
    run = {"chain": chain, "exec": exec_chain, "fan": lambda n: asyncio.run(fan(n))}[workload]
    with tempfile.TemporaryDirectory() as tmp:
        DBOS(
            config={
                "name": "bench",
                "system_database_url": f"sqlite:///{tmp}/peer.db",
                "run_admin_server": False,
                "log_level": "ERROR",
            }
        )
        DBOS.launch()
        run(n)
        wall, cpu = time.perf_counter(), cpu_seconds()
        done = run(n)
        wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
        DBOS.destroy()
    assert done == n
    print(json.dumps({"peer": "dbos", "workload": workload, "n": n, "wall_s": round(wall, 4), "cpu_s": round(cpu, 4)}))


if __name__ == "__main__":
    main()
