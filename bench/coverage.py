"""Holds a traced workload against torch.profiler's count and against an untraced run's bits."""

import ctypes
import functools
import json
import re
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bench import site_probes
from bench.record import PROGRAMS, Record
from harness import Command, Report

# The profiler also lists the driver's own copy kernels and warpbee's self-test.
NOT_THE_PROGRAMS = re.compile(r"mem(set|cpy)\d+(_post)?$|_*warpbee")
# cuFFT unloads modules as it plans, and the profiler then gives some launches the name of another
# kernel, differently in each run, traced or not. Only its total can be compared.
MISNAMED_BY_PROFILER = {"cufft"}
PROBES = {"probed": ["count", "kernelcount"], **{k: [v] for k, v in site_probes.FILES.items()}}
UNMATCHED = "(names that only one side has)"


def demangle(name: str) -> str:
    function = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    function.restype = ctypes.c_char_p
    text: bytes | None = function(name.encode(), None, None, None)
    return text.decode() if text else name


def report_path(record: Record, workload: str, label: str) -> Path:
    return record.scratch / f"{workload}-{label}.json"


@functools.cache
def run_workload(record: Record, workload: str, label: str) -> Any:
    """Once for each label. Those that PROBES does not have run untraced."""
    folder = record.scratch / f"{workload}-{label}"
    folder.mkdir()
    result = folder / "result.json"
    command: Command = [sys.executable, PROGRAMS / "workloads.py", workload, result]
    if label in PROBES:
        command = record.build.traced(PROBES[label], report_path(record, workload, label), command)
    environment = {
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "XLA_FLAGS": "--xla_gpu_autotune_level=0",
        "TORCHINDUCTOR_DETERMINISTIC": "1",
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "TORCHINDUCTOR_CACHE_DIR": str(folder / "inductor"),
        "TRITON_CACHE_DIR": str(folder / "triton"),
        "OMP_NUM_THREADS": "2",
    }
    if workload == "gpt2_deterministic":
        environment["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    record.run(command, environment).require_success()
    data = json.loads(result.read_text())
    record.detail(f"{workload}: {label}", data)
    return data


def rows_by_kernel(report: Report, profiled: dict[str, int]) -> dict[str, list[int]]:
    """Threads entered, left and profiled. Names that two demanglers spell apart share one row."""
    rows: dict[str, list[int]] = defaultdict(lambda: [0, 0, 0])
    for mangled, (entered, left) in report.threads_by_kernel().items():
        name = next((n for n in (mangled, demangle(mangled)) if n in profiled), UNMATCHED)
        rows[name][0] += entered
        rows[name][1] += left
    listed = {n for k in report.kernels for n in (k["name"], demangle(k["name"]))}
    for name, threads in profiled.items():
        rows[name if name in listed else UNMATCHED][2] += threads
    return rows


def check_counts(record: Record, workload: str, report: Report, seen: dict[str, int]) -> None:
    profiled = {name: count for name, count in seen.items() if not NOT_THE_PROGRAMS.match(name)}
    kernels, unprobed = len(report.kernels), report.unprobed()
    record.problems(f"{workload}: not probed", unprobed)
    record.check_all(f"{workload}: kernels probed", kernels - len(unprobed), kernels)

    rows = rows_by_kernel(report, profiled)
    compared = 2 if workload in MISNAMED_BY_PROFILER else 3
    wrong = [f"{row} in {name}" for name, row in rows.items() if len(set(row[:compared])) > 1]
    if UNMATCHED in rows and len(set(rows[UNMATCHED][:compared])) > 1:
        wrong += [f"only the profiler names {name}" for name in profiled if name not in rows]
    record.problems(f"{workload}: entered, left, profiled", wrong)

    totals = [report.globals["entered"], report.globals["left"], sum(profiled.values())]
    equal = len(set(totals)) == 1
    record.check(
        f"{workload}: threads entered = left = profiled",
        f"{totals[0]:,}" if equal else " / ".join(map(str, totals)),
        "equal",
        equal and totals[0] > 0 and report.complete and not wrong,
    )


def check_bits(record: Record, workload: str, label: str, title: str) -> None:
    """A result other than the output is excused if two untraced runs disagree on it too."""
    plain, probed = (run_workload(record, workload, run)["digests"] for run in ("plain", label))
    changed = [name for name in plain if plain[name] != probed[name]]
    unrepeatable = []
    if changed:
        again = run_workload(record, workload, "plain-again")["digests"]
        unrepeatable = [name for name in plain if plain[name] != again[name]]
    compared = [name for name in plain if name == "output" or name not in unrepeatable]
    harmed = [name for name in compared if name in changed]
    value = f"NOT {', '.join(harmed)}" if harmed else ", ".join(compared)
    if unrepeatable:
        value += f" ({', '.join(unrepeatable)} vary untraced too)"
    record.check(f"{title} bit-identical", value, "all", not harmed)


def run_two_at_a_time(record: Record, workload: str, labels: list[str]) -> None:
    """More would not fit the GPU beside the other workloads."""
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(functools.partial(run_workload, record, workload), labels))


def measure(record: Record, workload: str) -> None:
    run_two_at_a_time(record, workload, ["plain", "probed"])
    report = record.report(report_path(record, workload, "probed"))
    check_counts(record, workload, report, run_workload(record, workload, "probed")["threads"])
    check_bits(record, workload, "probed", f"{workload}:")


def measure_sites(record: Record, workload: str) -> None:
    run_two_at_a_time(record, workload, [*site_probes.FILES, "plain"])
    for label in site_probes.FILES:
        title = f"{workload}: {label},"
        site_probes.check_report(record, title, record.report(report_path(record, workload, label)))
        check_bits(record, workload, label, title)
