"""What a probe at every global access costs a GPT-2 training step, beside compute-sanitizer."""

import shutil
import sys
from statistics import median

from bench.record import PROGRAMS, Record
from bench.worker import Worker, started_workers, turns
from harness import CheckError, Command, require

PROBE, LIMIT = "global_bytes.bpf.o", 2.0
STEP: Command = [sys.executable, PROGRAMS / "step_worker.py"]


def time_steps(record: Record, workers: list[Worker]) -> tuple[float, int]:
    """Holds the probed worker against the plain one. Returns the plain time, and the steps made."""
    plain, probed = workers
    for worker in workers:
        worker.answer()
    first = {worker: worker.ask(2)["seconds"][0] for worker in workers}
    seconds: dict[Worker, list[float]] = {worker: [] for worker in workers}
    steps = dict.fromkeys(workers, 2)
    for worker in turns(workers, rounds=6, seconds=6):
        seconds[worker] += worker.ask(4)["seconds"][1:]  # the first one wakes it up
        steps[worker] += 4
    record.detail("sites: seconds", {"plain": seconds[plain], "probed": seconds[probed]})
    before, after = median(seconds[plain]), median(seconds[probed])
    value = f"{after / before:.2f}x, {before * 1e3:.1f} to {after * 1e3:.1f} ms"
    name = "sites: GPT-2 step, bytes of every global access"
    record.check(name, value, f"{LIMIT}x", after / before <= LIMIT)
    record.note("sites: first step", f"{first[probed] - first[plain]:+.1f} s on {first[plain]:.1f}")
    return before, steps[probed]


def measure_probe(record: Record) -> float:
    """Returns the untraced step's seconds."""
    with started_workers(record, "sites", [None, PROBE], STEP) as workers:
        plain, steps = time_steps(record, workers)
        report = workers[1].finish()
    assert report
    report.require_all_probed()
    require(report.globals["bytes"], "the probe counted nothing")
    record.note("sites: global bytes a step", f"{report.globals['bytes'] / steps / 1e9:.1f} GB")
    return plain


def measure(record: Record) -> None:
    name = "sites: the same step under compute-sanitizer's memcheck"
    sanitizer = shutil.which("compute-sanitizer")
    if not sanitizer:
        measure_probe(record)
        record.skip(name, "compute-sanitizer is not on the PATH")
        return
    # It imports while the others do, and leaves the GPU alone until it is asked.
    with started_workers(record, "sanitizer", [None], [sanitizer, *STEP]) as [worker]:
        plain = measure_probe(record)
        try:
            worker.answer()
            seconds = min(worker.ask(3)["seconds"][1:])
        except CheckError as error:
            record.skip(name, str(error))
            return
    record.note(name, f"{seconds / plain:.1f}x, {seconds * 1e3:.0f} ms")
