"""What a paused trace costs a GPT-2 training step, and PyTorch's own ranges and profiler calls."""

import sys
from statistics import median

from bench.record import PROGRAMS, Record
from bench.site_cost import PROBE as SITES
from bench.site_cost import STEP
from bench.worker import Worker, started_workers, turns
from harness import Command, require

LIMIT = 1.01
SKIPPING = f"count --skip {10**15}"
SKIPPING_SITES = f"{SITES} --skip {10**15}"
RANGES_PROBE = "range_threads.bpf.o --cuda-profiler"
RANGES: Command = [sys.executable, PROGRAMS / "torch_ranges.py"]


def tell(record: Record, workers: list[Worker], command: str) -> None:
    for worker in workers:
        pid = str(worker.process.pid)
        record.run([record.build.tool("warpbee"), command, "-p", pid]).require_success()


def check_ranges(record: Record, worker: Worker) -> None:
    report = worker.finish()
    assert report
    names = ["none", *report.data["ranges"]]
    found = sorted(names[row["key"]] for row in report.data["maps"]["threads"])
    passed = found == ["inside backward", "inside forward"]
    record.check("paused: PyTorch's ranges in its window", ", ".join(found), "those inside", passed)


def warm_up(workers: list[Worker]) -> None:
    """Two steps each, side by side."""
    for worker in workers:
        print(2, file=worker.process.stdin, flush=True)
    for worker in workers:
        worker.answer()


def time_steps(record: Record, workers: list[Worker], limit: float) -> dict[str | None, float]:
    """The median step of each probe."""
    seconds: dict[str | None, list[float]] = {worker.probe: [] for worker in workers}
    for worker in turns(workers, rounds=20, seconds=limit):
        seconds[worker.probe] += worker.ask(5)["seconds"][1:]  # the first one wakes it up
    record.detail("paused: seconds", {str(probe): times for probe, times in seconds.items()})
    return {probe: median(times) for probe, times in seconds.items()}


def check_counts(record: Record, paused: Worker, resumed: Worker) -> None:
    """Both were probed for two steps, and the second for one more."""
    reports = [report for worker in (paused, resumed) if (report := worker.finish())]
    for report in reports:
        record.detail("paused: counts", [report.globals, report.data["launches"]])
        report.require_globals({"left": report.globals["entered"]})
        require("ran as before" not in str(report.data["notes"]), str(report.data["notes"]))
    before, after = (report.data["launches"] for report in reports)
    step = after["total"] - before["total"]
    gained = after["probed"] - before["probed"]
    passed = gained == step > 0 and reports[1].globals["entered"] > reports[0].globals["entered"]
    record.check("paused: launches of a resumed step", f"{gained} of {step}", "all", passed)
    share = reports[0].globals["entered"] / (
        reports[1].globals["entered"] - reports[0].globals["entered"] or 1
    )
    record.check("paused: threads counted, in steps", f"{share:.2f}", "2 to 3", 1.99 < share < 3)


def measure_counters(record: Record, plain: list[Worker], counting: list[Worker]) -> None:
    warm_up(plain + counting)
    tell(record, counting, "pause")
    steps = time_steps(record, plain + counting, 10)
    ratio = steps["count"] / steps[None]
    value = f"{ratio:.4f}x of {steps[None] * 1e3:.2f} ms"
    record.check("paused: GPT-2 step, counters", value, f"{LIMIT}x", ratio <= LIMIT)
    tell(record, counting[1:], "resume")
    counting[1].ask(1)
    check_counts(record, *counting)


def measure_others(record: Record, plain: Worker, paused: Worker, skipping: list[Worker]) -> None:
    warm_up([paused, *skipping])
    tell(record, [paused], "pause")
    steps = time_steps(record, [plain, paused, *skipping], 12)
    ratio = steps[SITES] / steps[None]
    name = "a probe at every global access"
    record.check(f"paused: {name}", f"{ratio:.4f}x", f"{LIMIT}x", ratio <= LIMIT)
    for label, probe in (("counters", SKIPPING), (name, SKIPPING_SITES)):
        record.note(f"paused: --skip, {label}", f"{steps[probe] / steps[None]:.3f}x")


def measure(record: Record) -> None:
    """All import side by side, but the GPU has room for only four at once."""
    probes = [None, None, "count", "count", SITES, SKIPPING, SKIPPING_SITES]
    with (
        started_workers(record, "paused", probes, STEP) as workers,
        started_workers(record, "ranges", [RANGES_PROBE], RANGES) as [ranged],
    ):
        for worker in workers:
            worker.answer()
        record.attempt("paused: ranges", lambda _: check_ranges(record, ranged))
        measure_counters(record, workers[:2], workers[2:4])
        workers[1].finish()
        measure_others(record, workers[0], workers[4], workers[5:])
