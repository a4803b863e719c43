"""A million threads insert, add to and delete colliding keys, and the totals must be exact."""

from collections import Counter

from bench.record import Record
from harness import Command, Report

BLOCKS, BLOCK = 4096, 256
KEYS = 4099  # as in tests/gpu/hash/probes/hash_totals.bpf.c


def colliding_key(thread: int, keys: int) -> int:
    """As in tests/gpu/hash/hash_probe.h."""
    return (thread // 3 * 2654435761 % 2**32 >> 8) % keys


def wrong_totals(report: Report, threads: int, keys: int) -> list[str]:
    """After one launch of `first` and one of `second`, which deletes the odd keys."""
    counts: Counter[int] = Counter()
    numbers: Counter[int] = Counter()
    for thread in range(threads):
        key = colliding_key(thread, keys)
        counts[key] += 2
        numbers[key] += 2 * thread
    sums = {k: {"threads": counts[k], "numbers": numbers[k]} for k in counts if k % 2 == 0}
    maps, found = report.data["maps"], report.globals
    pots = {row["key"]: row["value"] for row in maps["pots"]}
    checks = {
        "keys inserted": (found["inserted"], len(counts)),
        "keys deleted": (found["deleted"], len(counts) - len(sums)),
        "sums": ({row["key"]: row["value"] for row in maps["sums"]}, sums),
        "entries after churn": (len(maps["pots"]), found["pots_made"] - found["pots_broken"]),
        "values after churn": (pots, {key: {"key": key, "coins": 0} for key in pots}),
        "adds in churn": (found["coins_taken"], found["coins_paid"]),
        "any churn": (min(found["coins_paid"], found["pots_broken"]) > keys, True),
        "values of another key": (found["wrong_pots"], 0),
        "failures": (found["failed"], 0),
        "losses": (report.data["dropped"], 0),
    }
    return [
        f"{name}: {got!s:.100}, not {wanted!s:.100}"
        for name, (got, wanted) in checks.items()
        if got != wanted
    ]


def measure(record: Record) -> None:
    path = record.scratch / "hash_totals.json"
    program: Command = [record.build.gpu_file("hash-launches"), "pairs", "1", str(BLOCKS)]
    record.run(record.build.traced(["hash_totals.bpf.o"], path, program)).require_success()
    report = record.report(path)
    report.require_all_probed()
    wrong = wrong_totals(report, BLOCKS * BLOCK, KEYS)
    record.problems("hash totals", wrong)
    name = f"hash: totals of {BLOCKS * BLOCK:,} threads on {KEYS:,} keys"
    record.check(name, "wrong" if wrong else "exact", "exact", not wrong)
    record.note("hash: entries made and deleted in churn", f"{report.globals['pots_broken']:,}")
