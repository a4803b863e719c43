"""What `warpbee race` costs a GPT-2 training run, in time and in memory."""

import sys
import time
from dataclasses import asdict, dataclass
from statistics import mean

from bench.race_verdicts import check_clean
from bench.record import PROGRAMS, Record
from bench.step_cost import MIB, free_gpu_bytes
from bench.worker import RACE_CHECKER, Worker, resident_bytes, started_workers
from harness import Command

STEPS, STREAMS = 5, 4
TIME_LIMIT, GPU_LIMIT, GROWTH_LIMIT_MIB = 10, 1.5, 32


@dataclass(frozen=True)
class Memory:
    gpu_mib: float
    host_mib: float  # with warpbee's own


@dataclass(frozen=True)
class Costs:
    first_step_seconds: float
    step_seconds: list[float]
    early: Memory
    late: Memory  # after ten times the steps
    with_streams: Memory


def collect(worker: Worker, pid: int) -> Costs:
    """The steps run in one stretch: in turns, the checker could catch up while it is not timed."""
    free = free_gpu_bytes()

    def memory() -> Memory:
        host = sum(map(resident_bytes, {pid, worker.process.pid}))
        return Memory((free - free_gpu_bytes()) / MIB, host / MIB)

    first = worker.ask(STEPS)["seconds"][0]
    early = memory()
    seconds = worker.ask(9 * STEPS)["seconds"][1:]
    late = memory()
    worker.ask("streams", STREAMS)
    return Costs(first, seconds, early, late, memory())


def check_time(record: Record, plain: Costs, checked: Costs) -> None:
    before, after = mean(plain.step_seconds), mean(checked.step_seconds)
    value = f"{after / before:.2f}x, {before * 1e3:.1f} to {after * 1e3:.1f} ms"
    record.check("race_step: GPT-2 step", value, f"{TIME_LIMIT}x", after / before <= TIME_LIMIT)
    before, after = plain.first_step_seconds, checked.first_step_seconds
    record.note("race_step: first step", f"{after - before:+.1f} s on {before:.1f}")


def check_memory(record: Record, plain: Costs, checked: Costs) -> None:
    before, after = plain.late.gpu_mib, checked.late.gpu_mib
    value = f"{after / before:.2f}x, {before:.0f} to {after:.0f} MiB"
    record.check("race_step: GPU memory", value, f"{GPU_LIMIT}x", after / before <= GPU_LIMIT)
    more = checked.with_streams.gpu_mib - plain.with_streams.gpu_mib - (after - before)
    record.note("race_step: GPU memory for each further stream", f"{more / STREAMS:+.1f} MiB")
    before, after = plain.late.host_mib, checked.late.host_mib
    record.note("race_step: host memory", f"{after - before:+.0f} MiB on {before:.0f}")
    for name, field in (("GPU", "gpu_mib"), ("host", "host_mib")):
        own, growth = (
            getattr(costs.late, field) - getattr(costs.early, field) for costs in (plain, checked)
        )
        record.check(
            f"race_step: {name} memory after {10 * STEPS} steps, not {STEPS}",
            f"{growth:+.1f} MiB, unchecked {own:+.1f}",
            f"+{GROWTH_LIMIT_MIB} MiB",
            growth - max(own, 0) <= GROWTH_LIMIT_MIB,
        )


def measure(record: Record) -> None:
    command: Command = [sys.executable, PROGRAMS / "step_worker.py"]
    with started_workers(record, "race_step", [None, RACE_CHECKER], command) as workers:
        pids = [worker.answer()["pid"] for worker in workers]
        plain, checked = map(collect, workers, pids)
        record.detail("race_step", {"plain": asdict(plain), "checked": asdict(checked)})
        check_time(record, plain, checked)
        check_memory(record, plain, checked)
        began = time.monotonic()
        report = workers[1].finish_race_checked()
    record.note("race_step: from the last step to the report", f"{time.monotonic() - began:.1f} s")
    check_clean(record, "race_step:", report)
