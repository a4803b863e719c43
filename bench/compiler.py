"""Runs the compiler's output on the GPU: conformance vectors and random programs."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench.record import Record

RANDOM_PROCESSES = 5
LABELS = {"sass": "", "ptx": " through PTX"}
PTX_SHARE = 20  # the driver takes a tenth of a second or more to compile a program


def run_checker(record: Record, tool: str, backend: str, *arguments: str | Path) -> tuple[int, int]:
    """Returns how many passed and how many failed. A run that broke off counts as a failure."""
    outcome = record.run([record.build.tool(tool), "--backend", backend, *arguments])
    output = outcome.stdout + outcome.stderr
    if outcome.status != 0:
        record.problems(f"{tool}: {outcome.ending}", output.splitlines()[:200])
    closing = re.findall(r"(\d+) passed, (\d+) failed", output)
    passed, failed = closing[-1] if closing else (0, 0)
    return int(passed), max(int(failed), int(outcome.status != 0))


def measure_conformance(record: Record, vectors: Path) -> None:
    if not vectors.is_dir():
        record.skip("conformance", f"no vectors at {vectors}")
        return
    for backend, label in LABELS.items():
        passed, failed = run_checker(record, "wbee-conformance", backend, vectors)
        record.check_all(f"conformance: vectors passed{label}", passed, passed + failed)


def compare_random(record: Record, backend: str, programs: int) -> None:
    share = -(-programs // RANDOM_PROCESSES)

    def run_share(first: int) -> int:
        arguments = ["--seed", str(first + 1), "--count", str(min(share, programs - first))]
        return run_checker(record, "wbee-differential", backend, *arguments)[0]

    with ThreadPoolExecutor(RANDOM_PROCESSES) as pool:
        passed = sum(pool.map(run_share, range(0, programs, share)))
    name = f"random: programs that agree with the interpreter{LABELS[backend]}"
    record.check_all(name, passed, programs)


def measure_random(record: Record, programs: int) -> None:
    compare_random(record, "sass", programs)
    compare_random(record, "ptx", -(-programs // PTX_SHARE))
