"""Events and prints. tests/ring has the programs that send and audit the numbered events."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

from harness import require
from trial import Case, Trial, values

Sums = dict[str, int]
SENDERS = ("fixed", "odd", "mixed", "reserved", "discarding")
LIVES = "long_capture captured_graph threads device_reset exec immediate_exit children"
SMALL_RING_EVENTS = (1 << 17) // 24


def audit(trial: Trial, expect: Callable[[Sums], bool], sent: int | None = None) -> None:
    sums = json.loads(trial.plain().stdout)
    require(sums["complete"] and not sums["left_over"], f"not all was handed over: {sums}")
    require(not sums["torn"] and not sums["disordered"], f"torn or out of order: {sums}")
    require(sums["received"] + sums["dropped"] == sums["sent"] > 0, f"the sum is off: {sums}")
    require(sums["dropped"] == sums["refused"], f"the probe saw other drops: {sums}")
    require(sums["counted"] == sums["received"], f"the queue counted otherwise: {sums}")
    require(sent in (None, sums["sent"]), f"{sent} should have been sent: {sums}")
    require(expect(sums), f"{expect.__name__} does not hold: {sums}")


def none_dropped(sums: Sums) -> bool:
    return sums["dropped"] == 0


def some_dropped(sums: Sums) -> bool:
    return sums["dropped"] > 0


def many_laps(sums: Sums) -> bool:
    return sums["received"] > 20 * SMALL_RING_EVENTS


def numbered(
    name: str, size: str, pace: str, kernel: str, expect: Callable[[Sums], bool], **settings: int
) -> Case:
    words = " ".join(f"{key}={value}" for key, value in settings.items())
    command = (
        f"event-reader events_{size}.bpf.o {pace} ./event-sender senders.cubin {kernel} {words}"
    )
    sent = 1
    for key, value in settings.items():
        sent *= 1 if key == "pause_ms" else value
    known = kernel not in ("mixed", "discarding")
    return Case(
        f"events/{name}", command, "", partial(audit, expect=expect, sent=sent if known else None)
    )


def prints(trial: Trial) -> None:
    outcome = trial.traced_unchanged()
    lines = re.findall(r"thread (\d+) (.*)", outcome.stderr)
    by_thread: dict[int, list[str]] = {}
    for thread, text in lines:
        by_thread.setdefault(int(thread), []).append(text)
    for thread in range(3 * 50):
        parity = "odd" if thread % 2 else "even"
        numbers = " ".join(str(thread * factor) for factor in range(-1, 10))
        expected = [f"enters, {parity}, t{thread % 10}, {thread:#06x}", f"has {numbers}", "leaves"]
        got = by_thread.get(thread)
        require(got == expected * 2, f"thread {thread} printed {got}")
    require(outcome.stderr.count("a word from puts") == 2, "bpf_puts did not print twice")
    require(trial.report().data["dropped"] == 0, "lines were dropped")


def one_from_each_thread(trial: Trial) -> None:
    threads = values(trial.traced_unchanged().stdout, "launched").total()
    report = trial.report()
    report.require_all_probed()
    received = report.total("events")
    require(received == threads, f"{received} of {threads} came; {report.dropped} were dropped")


def cases() -> Iterator[Case]:
    for kernel in SENDERS:
        yield numbered(
            f"{kernel}+room",
            "medium",
            "prompt",
            kernel,
            none_dropped,
            blocks=528,
            block=90,
            count=3,
            launches=2,
        )
        yield numbered(
            f"{kernel}+overflow",
            "small",
            "prompt",
            kernel,
            some_dropped,
            blocks=1000,
            block=250,
            count=8,
            launches=200,
        )
    yield numbered(
        "no_homes",
        "tiny",
        "prompt",
        "mixed",
        some_dropped,
        blocks=1000,
        block=250,
        count=8,
        launches=20,
    )
    yield numbered(
        "laps",
        "medium",
        "prompt",
        "reserved",
        none_dropped,
        blocks=1000,
        block=250,
        count=4,
        launches=8,
        pause_ms=250,
    )
    yield numbered(
        "one_sm_fills_it",
        "small",
        "late",
        "fixed",
        none_dropped,
        blocks=1,
        block=1,
        count=43,
        launches=127,
    )
    yield numbered(
        "while_a_kernel_runs",
        "small",
        "prompt",
        "fixed_paced",
        many_laps,
        blocks=200_000,
        block=2,
        count=1,
    )
    yield numbered(
        "slow_consumer",
        "medium",
        "slow",
        "fixed",
        some_dropped,
        blocks=1000,
        block=250,
        count=8,
        launches=20,
        pause_ms=10,
    )
    yield numbered(
        "late_consumer", "medium", "late", "fixed", none_dropped, blocks=1000, block=250, count=5
    )
    yield numbered(
        "processes_and_contexts",
        "medium",
        "prompt",
        "odd",
        none_dropped,
        blocks=200,
        block=77,
        count=4,
        launches=3,
        processes=2,
        contexts=2,
    )
    command = "event-sender senders.cubin fixed blocks=3 block=50 launches=2"
    yield Case("events/prints", command, "prints.bpf.o", prints)
    for name in [*LIVES.split(), "divergent_exits", "setmaxnreg"]:
        yield Case(f"events/{name}", f"runtime {name}", "exit_event.bpf.o", one_from_each_thread)
