"""How many 16-byte events a second reach a consumer's callback, which checks every one."""

import json
from typing import Any

from bench.record import Record
from harness import Command, require

LEAST_RATE = 50e6
THREADS = 1 << 20
# A burst that the ring of 1 GiB holds, and a flood that keeps one of 32 MiB full.
TRIALS = {
    "a ring that holds them": ("events_large.bpf.o", 40, "launches=1 pause_ms=700", 1),
    "a ring that overflows": ("events_medium.bpf.o", 8, "launches=2000", 2000),
}


def read_events(record: Record, probe: str, count: int, settings: str) -> dict[str, Any]:
    file = record.build.gpu_file
    sender: Command = [file("event-sender"), file("senders.cubin"), "fixed"]
    shape = f"blocks={THREADS // 256} block=256 count={count} {settings}".split()
    outcome = record.run([file("event-reader"), file(probe), "prompt", *sender, *shape])
    outcome.require_success()
    sums: dict[str, Any] = json.loads(outcome.stdout)
    return sums


def measure(record: Record) -> None:
    for label, (probe, count, settings, launches) in TRIALS.items():
        sums = read_events(record, probe, count, settings)
        record.detail(f"events: {label}", sums)
        sent, received = THREADS * count * launches, sums["received"]
        dropped = sums["dropped"] + sums["left_over"]
        require(bool(dropped) == (launches > 1), f"{label}: {dropped} events were dropped")
        rate = received / sums["seconds"]
        value = f"{rate / 1e6:.0f}M a second"
        record.check(f"events: {label}, to a callback", value, "50M a second", rate >= LEAST_RATE)
        record.check(
            f"events: {label}, received + dropped",
            f"{received} + {dropped}, {sums['torn']} torn, {sums['disordered']} out of order",
            f"{sent}, none torn",
            received + dropped == sent and not sums["torn"] and not sums["disordered"],
        )
