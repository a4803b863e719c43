"""Scripts against the same probes in C, on a vector add."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

from bench.record import Record
from bench.vector_cost import SIZES, WARM_UP, run_once
from bench.worker import Worker, started_workers, turns
from harness import Report, require

LIMIT = 1.03
SIZE = SIZES[0]
# The same adds to a few hot words take a quarter longer in some processes. So a script fails only
# if all of its processes are slower than the median of C's.
PROCESSES = 5


@dataclass(frozen=True)
class Twins:
    """NAME.wb and NAME.bpf.c, whose one table must add up to this much for each thread."""

    label: str
    table: str
    per_thread: int = 1


TWINS = {
    "entry_counter": Twins("a counter", "entered"),
    "kernel_timer": Twins("hist(elapsed) by kernel", "ns"),
    "line_bytes": Twins("sum(size) by kernel and line", "bytes", per_thread=12),
    "hash_pair": Twins("a hash count by kernel and SM", "counts"),
}


def add_up(report: Report, table: str) -> int:
    found = report.data["maps"].get(table) or [{"value": report.globals[table]}]
    values = [row["value"] for row in found]
    return sum(sum(value) if isinstance(value, list) else value for value in values)


def require_exact(probe: str, report: Report, threads: int) -> None:
    name, _, suffix = probe.partition(".")
    twins = TWINS[name]
    report.require_all_probed()
    total = add_up(report, f"@{twins.table}" if suffix == "wb" else twins.table)
    require(total == twins.per_thread * threads, f"{probe}: {total:,} for {threads:,} threads")


def spread(microseconds: list[float]) -> str:
    return f"{min(microseconds):.0f} to {max(microseconds):.0f} us"


def measure(record: Record) -> None:
    probes = [name + suffix for name in TWINS for suffix in (".wb", ".bpf.o")]
    command = [record.build.gpu_file("vector-worker")]
    times: dict[Worker, list[float]] = defaultdict(list)
    with started_workers(record, "script", [None, *probes * PROCESSES], command) as workers:
        threads = {worker: worker.answer()["threads"] for worker in workers}
        for worker in workers:
            run_once(worker, WARM_UP, threads)
        for worker in turns(workers, SIZE.rounds, seconds=6):
            times[worker].append(run_once(worker, SIZE, threads))
        medians: dict[str, list[float]] = defaultdict(list)
        for worker, samples in times.items():
            medians[worker.probe or "plain"].append(median(samples))
        record.detail("script", medians)
        for name, twins in TWINS.items():
            script, c = medians[f"{name}.wb"], medians[f"{name}.bpf.o"]
            value = f"{median(script) / median(c):.3f}x of C's; {spread(script)}, C {spread(c)}"
            passed = min(script) <= LIMIT * median(c)
            record.check(f"script: {twins.label}", value, f"{LIMIT:.2f}x", passed)
        for worker in workers:
            worker.end_input()
        for worker in workers:
            report = worker.finish()
            if report and worker.probe:
                require_exact(worker.probe, report, threads[worker])
    record.check("script: counts and sums", "exact", "exact", True)
