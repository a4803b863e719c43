"""A net for silent corruption: a script of many operators, run with and without probes.

The script is called as `SCRIPT OUT.json` and writes an object of case names and result digests.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from bench import site_probes
from bench.record import Record
from harness import Command, count_twins

AT_ENDS = {"count": "count", "heavy": "heavy.bpf.o"}
IN_TWINS = {"paused": "accesses.bpf.o --paused", "split": "accesses.bpf.o"}
PROBES = AT_ENDS | site_probes.FILES | IN_TWINS


def report_path(record: Record, label: str) -> Path:
    return record.scratch / f"sweep-{label}.json"


@cache
def run_sweep(record: Record, script: Path, label: str) -> dict[str, str]:
    result = record.scratch / f"sweep-{label}-digests.json"
    command: Command = [sys.executable, script, result]
    environment = {"OMP_NUM_THREADS": "2"}
    if label in PROBES:
        command = record.build.traced(PROBES[label].split(), report_path(record, label), command)
    if label in IN_TWINS:
        log = report_path(record, label).with_suffix(".log")
        environment["WARPBEE_LOG"] = str(log)
    if label == "split":
        environment["WARPBEE_SITES"] = "split"
    record.run(command, environment).require_success()
    digests: dict[str, str] = json.loads(result.read_text())
    record.detail(f"sweep: {label}", digests)
    return digests


def check_probed(record: Record, label: str, plain: dict[str, str], probed: dict[str, str]) -> None:
    name = f"sweep: {label} probe"
    changed = [case for case, digest in plain.items() if probed.get(case) != digest]
    record.problems(f"{name}, changed", changed)
    record.check_all(f"{name}, cases unchanged", len(plain) - len(changed), len(plain))

    report = record.report(report_path(record, label))
    if label in IN_TWINS:
        report.require_all_probed()
        accesses = report.globals["accesses"]
        record.check(f"{name}, accesses", f"{accesses:,}", "", bool(accesses) == (label == "split"))
        twins = count_twins(report_path(record, label).with_suffix(".log"))
        value = f"{twins} of {len(report.kernels)}"
        record.check(f"{name}, kernels with a twin", value, "most", 2 * twins > len(report.kernels))
        return
    if label in site_probes.FILES:
        site_probes.check_report(record, f"{name},", report)
        return
    kernels, unprobed = len(report.kernels), report.unprobed()
    record.problems(f"{name}, not probed", unprobed)
    record.check_all(f"{name}, kernels probed", kernels - len(unprobed), kernels)
    entered, left = report.globals["entered"], report.globals["left"]
    sound = entered == left > 0 and report.complete and not report.globals.get("miscomputed")
    record.check(f"{name}, threads entered / left", f"{entered} / {left}", "equal", sound)


def measure(record: Record, script: Path, labels: list[str]) -> None:
    if not script.is_file():
        record.skip("sweep", f"no script at {script}")
        return
    with ThreadPoolExecutor(2 + len(labels)) as pool:
        runs = {
            label: pool.submit(run_sweep, record, script, label)
            for label in ("plain", "plain-again", *labels)
        }
    first, second = runs["plain"].result(), runs["plain-again"].result()
    plain = {case: digest for case, digest in first.items() if second.get(case) == digest}
    if varying := len(first | second) - len(plain):
        record.note("sweep: cases that vary without warpbee", str(varying))

    def check(record: Record, label: str) -> None:
        check_probed(record, label, plain, runs[label].result())

    for label in labels:
        record.attempt(f"sweep: {label} probe", partial(check, label=label))
