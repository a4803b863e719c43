"""What it costs the host to look up a key, against a bare copy from the GPU."""

import json
import re

from bench.record import Record
from bench.worker import started_workers

SINGLE_LIMIT, BULK_GAIN = 1.1, 100
BPFTIME_US = 4.9
PROGRAMS = {
    "array": "gpu_array_map_host_perf",
    "array per thread": "gpu_per_thread_array_map_host_perf",
}
ROW = re.compile(r"^(.+?) +([\d.]+) ns/op .* path: (.+)$", re.MULTILINE)

BLOCKS, BLOCK_THREADS = 1024, 256
TRACED_MAPS = {
    "stored": "array",
    "added": "array with copies per SM",
    "hashed": "hash map, keys asked for before",
}


def against_bare(ns: float, bare: float) -> str:
    return f"{ns / bare:.2f}x, {ns / 1000:.2f} us against {bare / 1000:.2f}"


def gain(ns: float, single: float) -> str:
    return f"{single / ns:,.0f}x faster, {ns:.1f} ns a key"


def measure_own(record: Record, label: str, program: str) -> None:
    outcome = record.run([record.build.tool(program), "--iters", "6000"])
    outcome.require_success()
    rows = ROW.findall(outcome.stdout)
    times = {method: float(ns) for method, ns, _ in rows}
    paths = {method: path for method, _, path in rows}
    record.detail(f"lookup: {label}", times)
    bare, single = times["bare cuMemcpyDtoH"], times["single lookup"]
    record.check(
        f"lookup: {label}, one key by {paths['single lookup']} (bpftime: {BPFTIME_US} us)",
        against_bare(single, bare),
        f"{SINGLE_LIMIT}x",
        single <= SINGLE_LIMIT * bare,
    )
    for method in ("batched", "snapshot"):
        ns = times[f"{method} lookup"]
        passed = ns * BULK_GAIN <= min(single, bare)
        record.check(f"lookup: {label}, {method}", gain(ns, single), f"{BULK_GAIN}x", passed)


def measure_traced(record: Record, pid: int, name: str, factor: int) -> None:
    outcome = record.run([record.build.gpu_file("trace-lookup"), str(pid), name, str(factor)])
    outcome.require_success()
    times = json.loads(outcome.stdout)
    label = f"lookup: another process's {TRACED_MAPS[name]}"
    record.detail(label, times)
    record.note(f"{label}, one key", against_bare(times["single"], times["bare"]))
    record.note(f"{label}, after a pause", f"{times['after_pause'] / 1000:.0f} us")
    for method in ("batched", "snapshot"):
        record.note(f"{label}, {method}", gain(times[method], times["single"]))


def measure(record: Record) -> None:
    for label, program in PROGRAMS.items():
        measure_own(record, label, program)
    command = [record.build.gpu_file("vector-worker")]
    with started_workers(record, "lookup", ["lookup.bpf.o"], command) as (worker,):
        worker.answer()
        adds = worker.ask(BLOCKS * BLOCK_THREADS, 1, 1)["threads"] // BLOCKS
        for name in TRACED_MAPS:
            measure_traced(record, worker.process.pid, name, adds if name == "added" else 1)
        worker.finish()
