"""The rows of bpftime's published table, on its kernel and sizes, timed its way.

Its figures are from benchmark/gpu/micro/micro_vec_add_result.md in its repository (RTX 5090).
"""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from bench.record import Record
from bench.worker import started_workers, turns
from harness import require

LAUNCHES, ROUNDS = 100, 5


@dataclass(frozen=True)
class Row:
    kernel: str
    label: str
    elements: int
    block: int
    theirs: str


ROWS = [
    Row("empty", "empty probes", 1_000_000, 512, "1.55x"),
    Row("timer", "timer read", 1_000_000, 512, "4.5x"),
    Row("gpu_array_lookup", "GPU array lookup", 1_000_000, 512, "6.2x"),
    Row("gpu_array_update", "GPU array update", 1_000_000, 512, "20x"),
    Row("event", "an event a thread", 10_000, 256, "6.3x"),
    Row("array_lookup", "ordinary array lookup", 32, 32, "6,395x"),
    Row("array_update", "ordinary array update", 32, 32, "6,396x"),
    Row("hash_update", "hash update", 32, 32, "6,394x"),
    Row("hash_lookup", "hash lookup", 32, 32, "6,412x"),
    Row("hash_delete", "hash delete", 32, 32, "6,395x"),
    Row("printk", "printk", 32, 32, "about 1 ms a thread"),
]


def measure(record: Record) -> None:
    command = [record.build.gpu_file("launch-worker")]
    with started_workers(record, "rows", [None, "bpftime_rows.bpf.o"] * 2, command) as workers:
        threads = {worker: defaultdict(int, worker.answer()) for worker in workers}
        for row in ROWS:
            times: dict[bool, list[float]] = defaultdict(list)
            for worker in turns(workers, ROUNDS, seconds=2):
                answer = worker.ask(row.kernel, row.elements, row.block, LAUNCHES)
                times[bool(worker.probe)].append(answer["microseconds"])
                threads[worker][row.kernel] += answer["threads"]
            record.detail(f"bpftime: {row.label}", {"plain": times[False], "probed": times[True]})
            plain, probed = median(times[False]), median(times[True])
            record.note(
                f"bpftime: {row.label}, {row.elements:,} elements",
                f"{probed / plain:.2f}x, {plain:.2f} to {probed:.2f} us; theirs {row.theirs}",
            )
        for worker in workers:
            if report := worker.finish():
                report.require_all_probed()
                for ring, kernel in (("events", "event"), ("bpf_printk", "printk")):
                    got, sent = report.total(ring), threads[worker][kernel]
                    require(got == sent, f"{got:,} of {sent:,} in {ring} arrived")
    record.check("bpftime: every event and line arrived", "yes", "yes", True)
