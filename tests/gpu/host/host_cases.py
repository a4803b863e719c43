"""Host probes at the real runtime's calls, and the clock that they share with the GPU."""

from collections.abc import Iterator

from harness import require
from trial import Case, Trial, values


def as_expected(trial: Trial) -> None:
    expected = values(trial.traced_unchanged().stdout, "expect")
    report = trial.report()
    refused = [kernel for kernel in report.kernels if kernel["matched"] and not kernel["probed"]]
    require(expected and report.complete and not refused, "not all was probed")
    report.require_globals(expected)


def with_a_clock(trial: Trial) -> None:
    as_expected(trial)
    (clock,) = trial.report().data["clocks"]
    require(clock["calibrations"] > 0 and 0 < clock["resolution_ns"] <= 1024, f"clock: {clock}")


def cases() -> Iterator[Case]:
    for build in ("static", "shared", "per-thread"):
        for name in ("memory", "launches"):
            command = f"host-{build} {name}"
            yield Case(f"host/{name}+{build}", command, f"host_{name}.bpf.o", as_expected)
    yield Case("host/rarer_memory", "host-shared rarer_memory", "host_memory.bpf.o", as_expected)
    yield Case("host/awaited", "host-shared awaited", "launchlat -k releasing", with_a_clock)
    yield Case("host/launchlat", "host-static latencies", "launchlat", with_a_clock)
    yield Case("host/timeline", "host-shared timeline", "host_timeline.bpf.o", with_a_clock)
