"""Time the command line on CSV files, beside a bare DuckDB GROUP BY, and find its peak memory.

    python benchmarks/files.py [--rows 2000000 20000000]

Every job is a process of its own, so its start-up counts. Needs Linux or macOS, and about 150 bytes
of temporary disk for each row. Exits with 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

SMALL = 1000
MULTIFAIR = [sys.executable, "-m", "multifair"]

# This process stays small, since a child's peak memory counts what it was forked from.
GENERATE = """
import sys, duckdb
duckdb.sql(f'''
    WITH drawn AS (
        SELECT range AS id, (hash(range) % 4)::INT AS g, (hash(-range - 1) % 5)::INT AS y,
            hash(range::VARCHAR) % 100 AS luck
        FROM range({int(sys.argv[1])})
    )
    SELECT id, 'class_' || y AS y,
        'class_' || CASE WHEN luck < 85 - 5 * g THEN y ELSE luck % 5 END AS y_pred,
        ['north', 'east', 'south', 'west'][g + 1] AS "group"
    FROM drawn
''').write_csv(sys.argv[2])
"""
GROUP_BY = """
import sys, duckdb
duckdb.read_csv(sys.argv[1], all_varchar=True).aggregate('y, y_pred, "group", count(*)').fetchall()
"""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def measure(*command: object, status: int = 0) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        messages = process.stderr.read()
        _, ended, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(ended)
    if process.returncode != status:
        sys.exit(f"{command} ended with status {process.returncode}:\n{messages}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak / 1e6)


def run_jobs(n_rows: int, folder: Path, repeats: int) -> dict[str, Cost]:
    rows, policy = folder / "rows.csv", folder / "policy.json"
    measure(sys.executable, "-c", GENERATE, n_rows, rows)
    apply = [*MULTIFAIR, "apply", policy, rows, "--id", "id", "-o"]
    jobs = {
        "bare GROUP BY": [sys.executable, "-c", GROUP_BY, rows],
        "audit": [*MULTIFAIR, "audit", rows],
        "fit": [*MULTIFAIR, "fit", rows, "-o", policy, "--seed", 0],
        "apply": [*apply, folder / "decided.csv"],
        "apply to Parquet": [*apply, folder / "decided.parquet"],
        "refuse an id": [*MULTIFAIR, "audit", rows, "--group", "id"],
        "help": [*MULTIFAIR, "--help"],
    }
    costs = {}
    for job, command in jobs.items():
        runs = [measure(*command, status=2 * (job == "refuse an id")) for _ in range(repeats)]
        costs[job] = cost = Cost(
            min(run.wall for run in runs),
            min(run.cpu for run in runs),
            max(run.megabytes for run in runs),
        )
        print(f"{n_rows:>12,}  {job:<18}{cost.wall:>8.2f}{cost.cpu:>8.2f}{cost.megabytes:>8.0f}")
    return costs


def targets(costs: dict[int, dict[str, Cost]], clock: str) -> list[tuple[str, float, float]]:
    """What is measured, the figure, and the most that it should be."""
    _, *sizes = sorted(costs)

    def seconds(size: int, job: str) -> float:
        return getattr(costs[size][job], clock)

    largest = sizes[-1]
    found = [
        ("help, seconds", seconds(SMALL, "help"), 0.3),
        (f"apply on {SMALL:,} rows, seconds", seconds(SMALL, "apply"), 1),
        ("fit / bare GROUP BY", seconds(largest, "fit") / seconds(largest, "bare GROUP BY"), 2),
    ]
    for job in "fit", "apply":
        found.append((f"{job}, peak MB", max(costs[size][job].megabytes for size in sizes), 600))
        if len(sizes) > 1:
            growth = (seconds(largest, job) / largest) / (seconds(sizes[0], job) / sizes[0])
            found.append((f"{job}, time a row on the largest / smallest file", growth, 1.2))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--repeats", type=int, default=1, help="keep the best of this many runs")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="for the targets")
    options = parser.parse_args()
    if min(options.rows) <= SMALL:
        parser.error(f"--rows must be above {SMALL:,}")
    print(f"{'rows':>12}  {'job':<18}{'wall s':>8}{'CPU s':>8}{'peak MB':>8}")
    with TemporaryDirectory() as folder:
        sizes = [SMALL, *options.rows]
        costs = {size: run_jobs(size, Path(folder), options.repeats) for size in sizes}
    found = targets(costs, options.clock)
    print()
    for name, figure, most in found:
        print(f"{name}: {figure:.2f} ({'within' if figure <= most else 'MISSES'} {most:g})")
    return int(any(figure > most for _, figure, most in found))


if __name__ == "__main__":
    sys.exit(main())
