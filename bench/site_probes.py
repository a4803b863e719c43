"""The probes at every memory access that the workloads and the sweep run under."""

from bench.record import Record
from harness import Report

FILES = {"heavy-accesses": "heavy_at_times.bpf.o", "accesses": "accesses.bpf.o"}


def check_report(record: Record, title: str, report: Report) -> None:
    kernels, unprobed = len(report.kernels), report.unprobed()
    accesses = report.globals.get("accesses") or report.globals.get("heavy_accesses", 0)
    sound = report.complete and accesses > 0 and not report.globals.get("miscomputed")
    record.problems(f"{title} not probed", unprobed)
    coverage = [kernel["sites"] for kernel in report.kernels if kernel.get("sites")]
    probed, spilling = (sum(sites[field] for sites in coverage) for field in ("probed", "spilling"))
    uncovered = sum(row["count"] for sites in coverage for row in sites["uncovered"])
    value = (
        f"{kernels - len(unprobed)} of {kernels}; {probed:,} sites, {spilling:,} spill, "
        f"{uncovered:,} not covered; {accesses:,} accesses"
    )
    record.check(f"{title} kernels probed", value, "all", sound and not unprobed)
