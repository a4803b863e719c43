"""The shared clock, launch-to-start latency, and what probes add to a launch."""

from collections import defaultdict
from statistics import median
from typing import Any

from bench.record import Record
from bench.worker import started_workers, turns
from harness import CheckError, Report

COST, LAUNCHES, CLOCK = range(3)
ERROR_LIMIT_NS = 5000
COSTS = {
    "empty.bpf.o": ("no host probe", ["launch call", "replay call"]),
    "launch_counter.bpf.o": ("a host probe that counts", ["launch call"]),
    "launch_namer.bpf.o": (
        "a probe that names its launch",
        ["launch call", "launch run", "replay call", "replay run"],
    ),
}


def run_job(record: Record, probe: str, job: int) -> tuple[Any, Report]:
    command = [record.build.gpu_file("latency-worker")]
    with started_workers(record, f"latency-{job}", [probe], command) as (worker,):
        worker.answer()
        answer, report = worker.ask(job), worker.finish()
    if not report:
        raise CheckError("the worker was not traced")
    report.require_all_probed()
    return answer, report


def check_error(record: Record, name: str, error_ns: int) -> None:
    record.check(name, f"{error_ns / 1000:.2f} us", "5 us", error_ns < ERROR_LIMIT_NS)


def measure_clock(record: Record) -> None:
    """The program reads the host's clock between each kernel's entry and its exit. So the GPU's is
    behind by no more than the least gap before that moment, and ahead by no more than the least
    after it. Each window of launches gives such a bound, with the trip over PCIe in it."""
    answer, report = run_job(record, "clock_marks.bpf.o", CLOCK)
    marks = {row["key"]: row["value"] for row in report.data["maps"]["marks"]}
    gaps = [
        (moment - marks[index]["entered"], marks[index]["left"] - moment)
        for index, moment in enumerate(answer["moments"])
    ]
    windows = [gaps[at : at + answer["window"]] for at in range(0, len(gaps), answer["window"])]
    least = [[min(side) for side in zip(*window, strict=True)] for window in windows]
    record.detail("latency: least gaps before and after, by window", least)
    in_order = sum(min(gap) >= 0 for gap in gaps)
    record.check_all("latency: host times between a kernel's entry and exit", in_order, len(gaps))
    worst = max(abs(gap) for window in least for gap in window)
    check_error(record, "latency: clock error, as the program bounds it", worst)
    (clock,) = report.data["clocks"]
    check_error(record, "latency: clock error, as warpbee states it", clock["error_ns"])
    drift = f"{clock['drift_ppb'] / 1000:+.1f} ppm, in steps of {clock['resolution_ns']} ns"
    record.note("latency: the timer's drift", drift)


def measure_launches(record: Record) -> None:
    answer, report = run_job(record, "launchlat", LAUNCHES)
    negative, paired = report.globals["negative"], report.globals["paired"]
    buckets = {row["key"]: row["value"] for row in report.data["maps"]["latency_ns"]}
    record.detail("latency: launches by log2 of ns", buckets)
    record.check("latency: negative launch-to-start times", f"{negative:,}", "0", negative == 0)
    record.check_all("latency: starts paired with a launch", paired + negative, answer["launches"])
    usual = max(buckets, key=lambda bucket: buckets[bucket])
    record.note("latency: most launches", f"{2**usual / 1000:.1f} to {2**usual / 500:.1f} us")


def measure_cost(record: Record) -> None:
    command = [record.build.gpu_file("latency-worker")]
    samples: dict[str | None, list[dict[str, float]]] = defaultdict(list)
    with started_workers(record, "launch-cost", [None, *COSTS] * 2, command) as workers:
        for worker in workers:
            worker.answer()
        for worker in turns(workers, rounds=40, seconds=3):
            samples[worker.probe].append(worker.ask(COST))
        for worker in workers:
            worker.finish()
    record.detail("latency: ns a launch", {str(probe): ns for probe, ns in samples.items()})
    for probe, (label, figures) in COSTS.items():
        for figure in figures:
            plain, traced = (median(ns[figure] for ns in samples[one]) for one in (None, probe))
            added = f"{traced - plain:+.0f} ns on {plain:.0f}"
            record.note(f"latency: a {figure} with {label}", added)


def measure(record: Record) -> None:
    measure_clock(record)
    measure_launches(record)
    measure_cost(record)
