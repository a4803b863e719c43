"""Arrays per thread, in host memory and shared with Linux."""

import math
import os
import subprocess
import threading
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import Any

import linux_array

from harness import Report, kill_group, require
from trial import Case, SkipError, Trial, require_same_results, values

# The width, height and depth of each scenario's launch, in threads.
EXTENTS = {"line": (3700, 1, 1), "box": (21, 20, 6), "huge": (1 << 32, 2, 1)}
LINE_BLOCKS, LINE_BLOCK = 37, 100
THREADS, WEIGHT, WEIGHTED = 0, 1, 9999  # the keys of linux_array.bpf.c


def entries(report: Report, name: str) -> dict[int, Any]:
    return {row["key"]: row["value"] for row in report.data["maps"][name]}


def notes_in_order(extent: tuple[int, int, int], count: int, trial: Trial) -> None:
    trial.traced_unchanged()
    report, (width, height, _) = trial.report(), extent
    served = min(count, math.prod(extent))
    missed = math.prod(extent) - served
    report.require_all_probed()
    report.require_globals({"served": 2 * served, "refused": missed, "wrong": 0})
    notes = [(n % width, n // width % height, n // width // height, 2) for n in range(served)]
    for name in ("on_device", "on_host"):
        found = entries(report, name)
        require(list(found) == [1], f"{name} has the keys {list(found)}")
        by_thread = [tuple(note.values()) for note in found[1]]
        require(by_thread == notes + [(0, 0, 0, 0)] * (count - served), f"{name} has other notes")
        lost = report.data["losses"].get(name, {}).get("no_thread", 0)
        require(lost == 2 * missed, f"{name} lost {lost}, not {2 * missed}")


def counts_in_host_memory(trial: Trial) -> None:
    trial.traced_unchanged()
    report, threads = trial.report(), LINE_BLOCKS * LINE_BLOCK
    lanes = Counter(thread % LINE_BLOCK % 32 for thread in range(threads))
    expected = {
        "added": {lane: lanes[lane] for lane in range(20)},
        "tickets": {0: threads},
        "even_lanes": {0: threads // 2},
        "odd_lanes": {0: threads // 2},
    }
    for name, counts in expected.items():
        require(entries(report, name) == counts, f"{name} is {entries(report, name)}")
    past = sum(lanes[lane] for lane in range(20, 32))
    report.require_globals({"past_the_end": past, "ticket_sum": sum(range(threads)), "device": 0})
    require(report.globals["process"] > 1, "the probe saw no process id")


def own_slot_is_current(trial: Trial) -> None:
    threads = values(trial.traced_unchanged().stdout, "launched").total()
    report = trial.report()
    right, wrong = report.globals["right"], report.globals["wrong"]
    # A warp that is preempted, as by the other cases' processes, may come back in another slot.
    require(right + wrong == threads and wrong < threads // 5, f"{right} right, {wrong} wrong")


def shared_with_linux(trial: Trial) -> None:
    """While the program pauses, Linux has the first launch's count, and gives the next a weight."""
    if not linux_array.is_permitted():
        raise SkipError("bpf() is not permitted")
    plain, pipe = trial.plain(), subprocess.PIPE
    with subprocess.Popen(
        trial.traced_command(),
        stdin=pipe,
        stdout=pipe,
        stderr=subprocess.DEVNULL,
        text=True,
        process_group=0,
    ) as warpbee:
        assert warpbee.stdin and warpbee.stdout
        watchdog = threading.Timer(trial.timeout, kill_group, [warpbee])
        watchdog.start()
        try:
            output = warpbee.stdout.readline() + warpbee.stdout.readline()
            first = values(output, "launched").total()
            array = linux_array.open_held_by(warpbee.pid)
            require(linux_array.lookup(array, THREADS) == first, "Linux lacks the first count")
            linux_array.update(array, WEIGHT, 3)
        finally:
            warpbee.stdin.close()
            output += warpbee.stdout.read()
            warpbee.wait()
            watchdog.cancel()
    require_same_results(plain.stdout, output)
    threads = values(output, "launched").total()
    expected = {THREADS: threads, WEIGHT: 3, WEIGHTED: 3 * (threads - first)}
    in_linux = {key: linux_array.lookup(array, key) for key in expected}
    os.close(array)
    require(in_linux == expected, f"Linux has {in_linux}, not {expected}")
    require(entries(trial.report(), "shared") == expected, "the report differs from Linux")
    trial.report().require_all_probed()


def cases() -> Iterator[Case]:
    for shape, count in (("line", 4000), ("line", 1000), ("box", 2520), ("box", 999), ("huge", 77)):
        check = partial(notes_in_order, EXTENTS[shape], count)
        environment = (("BPFTIME_MAP_GPU_THREAD_COUNT", str(count)),)
        name = f"arrays/per_thread+{shape}+{count}"
        yield Case(name, f"array-grids {shape}", "per_thread.bpf.o", check, environment)
    yield Case("arrays/host", "array-grids line", "host_array.bpf.o", counts_in_host_memory)
    yield Case("arrays/warp_slot", "array-grids many", "warp_slot.bpf.o", own_slot_is_current)
    yield Case("arrays/linux", "array-grids paused", "linux_array.bpf.o", shared_with_linux)
