"""The helpers over a warp, its state, and each class of site, on kernels with known answers."""

from collections.abc import Iterator

from harness import require
from trial import Case, Trial, values

PROBES = {
    "helpers": "warp_totals",
    "banks": "warp_totals",
    "state": "warp_state",
    "memcapture": "warp_memcapture",
    **dict.fromkeys(("barrier", "atomic", "mma", "bulk", "branch"), "warp_classes"),
}


def exact(trial: Trial) -> None:
    expected, report = values(trial.traced_unchanged().stdout, "expect"), trial.report()
    require(expected and report.complete, "nothing is expected, or the report is incomplete")
    report.require_globals(expected)
    require(not report.globals.get("faults"), f"{report.globals}")
    require(report.globals.get("waited_ns") != 0, "no warp waited at a barrier")


def cases() -> Iterator[Case]:
    for backend in ("sass", "ptx"):
        for name, probe in PROBES.items():
            options = f"{probe}.bpf.o --backend {backend}"
            yield Case(f"warp/{name}+{backend}", f"warps {name}", options, exact)
