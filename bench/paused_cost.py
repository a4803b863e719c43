"""What a paused trace costs a GPT-2 training step, and PyTorch's own ranges and profiler calls."""

import sys
from collections import defaultdict
from dataclasses import dataclass
from math import sqrt
from statistics import mean, median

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


@dataclass(frozen=True)
class Ratio:
    """The median over rounds, and the bounds of its 95% confidence interval."""

    value: float
    low: float
    high: float

    @staticmethod
    def of(rounds: list[float]) -> "Ratio":
        ordered = sorted(rounds)
        outside = max(int(len(rounds) / 2 - sqrt(len(rounds))), 0)
        return Ratio(median(ordered), ordered[outside], ordered[-1 - outside])

    def __str__(self) -> str:
        return f"{self.value:.4f}x ({self.low:.4f} to {self.high:.4f})"


def time_steps(record: Record, workers: list[Worker]) -> dict[str, Ratio]:
    """The GPU's speed drifts by more than the limit, so each short round is compared by itself."""
    rounds: list[dict[str | None, list[float]]] = []
    for turn, worker in enumerate(turns(workers, rounds=100, seconds=30)):
        if turn % len(workers) == 0:
            rounds.append(defaultdict(list))
        rounds[-1][worker.probe] += worker.ask(3)["seconds"][1:]  # the first one wakes it up
    record.detail("paused: seconds", rounds)
    return {
        probe: Ratio.of([mean(each[probe]) / mean(each[None]) for each in rounds])
        for probe in rounds[0]
        if probe
    }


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
    ratio = time_steps(record, [plain[0], counting[0], plain[1], counting[1]])["count"]
    record.check("paused: GPT-2 step, counters", str(ratio), f"{LIMIT}x", ratio.value <= LIMIT)
    tell(record, counting[1:], "resume")
    counting[1].ask(1)
    check_counts(record, *counting)


def measure_others(record: Record, plain: Worker, paused: Worker, skipping: list[Worker]) -> None:
    warm_up([paused, *skipping])
    tell(record, [paused], "pause")
    ratios = time_steps(record, [plain, paused, *skipping])
    name = "a probe at every global access"
    record.check(f"paused: {name}", str(ratios[SITES]), f"{LIMIT}x", ratios[SITES].value <= LIMIT)
    for label, probe in (("counters", SKIPPING), (name, SKIPPING_SITES)):
        record.note(f"paused: --skip, {label}", str(ratios[probe]))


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
