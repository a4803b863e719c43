"""Hash maps under a million threads. The probes say what each case does."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial

from bench.hash_totals import BLOCK, BLOCKS, KEYS, colliding_key, wrong_totals
from harness import Report, require
from trial import Case, Trial, values

THREADS = BLOCKS * BLOCK


def traced(trial: Trial) -> tuple[Report, Counter[str]]:
    launched = values(trial.traced_unchanged().stdout, "launched")
    report = trial.report()
    report.require_all_probed()
    return report, launched


def totals(trial: Trial, keys: int) -> None:
    report, launched = traced(trial)
    wrong = wrong_totals(report, launched["first"], keys)
    require(not wrong, "; ".join(wrong))


def counts(trial: Trial) -> None:
    report, launched = traced(trial)
    report.require_globals({"failed": 0})
    once = Counter(colliding_key(thread, 251) for thread in range(THREADS))
    expected = sorted((key, n * launched.total() // THREADS) for key, n in once.items())
    maps = report.data["maps"]
    for name, found in {
        "by_byte": [(row["key"], row["value"]) for row in maps["by_byte"]],
        "by_odd_key": [(row["key"]["bytes"][6], row["value"]) for row in maps["by_odd_key"]],
        "by_long_key": [(row["key"]["number"], row["value"]) for row in maps["by_long_key"]],
        "large": [(row["key"], row["value"]["threads"]) for row in maps["large"]],
    }.items():
        require(sorted(found) == expected, f"{name} holds {sorted(found)[:4]}, not {expected[:4]}")


def full(trial: Trial) -> None:
    """Each entry is stored by two threads in each of two launches."""
    report, launched = traced(trial)
    refused, rows = launched.total() - 4 * 1000, report.data["maps"]["few"]
    report.require_globals({"stored": 4 * 1000, "refused": refused, "failed": 0})
    require(report.data["dropped"] == refused, f"dropped {report.data['dropped']} of {refused}")
    require(len(rows) == len({row["key"] for row in rows}) == 1000, f"{len(rows)} entries")
    require(all(row["value"] == 3 * row["key"] for row in rows), "a value is not its key's")


def all_deleted(trial: Trial, name: str, kernels: tuple[str, ...]) -> None:
    report, launched = traced(trial)
    entries = sum(launched[kernel] for kernel in kernels)
    report.require_globals({"inserted": entries, "deleted": entries, "failed": 0})
    require(not report.data["maps"][name] and not report.data["dropped"], "entries left or lost")


def shared_with_the_cpu(trial: Trial) -> None:
    report, launched = traced(trial)
    sent, maps = launched.total() // 32 * 8, report.data["maps"]
    report.require_globals({"gpu_received": sent, "gpu_failed": 0})
    on_cpu = maps["on_cpu"][0]["value"]
    require(on_cpu["received"] and not on_cpu["failed"], f"on the CPU: {on_cpu}")
    left = sorted(row["key"] for row in maps["to_cpu"])
    require(left == list(range(on_cpu["received"], sent)), f"{len(left)} left after {on_cpu}")
    require(not maps["to_gpu"] and not report.data["dropped"], "entries left or lost")


def cases() -> Iterator[Case]:
    both = ("first", "second")
    table: list[tuple[str, str, Callable[[Trial], None]]] = [
        ("totals", f"pairs 1 {BLOCKS}", partial(totals, keys=KEYS)),
        ("chain", f"pairs 1 {BLOCKS // 16}", partial(totals, keys=13)),
        ("tiny", f"pairs 1 {BLOCKS}", partial(totals, keys=2)),
        ("counts", f"pairs 2 {BLOCKS}", counts),
        ("full", f"pairs 1 {BLOCKS}", full),
        ("refill", f"pairs 12 {BLOCKS}", partial(all_deleted, name="brimful", kernels=both[:1])),
        ("handover", f"pairs 3 {4 * BLOCKS}", partial(all_deleted, name="running", kernels=both)),
        ("shared", "small 4000", shared_with_the_cpu),
    ]
    for name, arguments, check in table:
        yield Case(f"hash/{name}", f"hash-launches {arguments}", f"hash_{name}.bpf.o", check)
