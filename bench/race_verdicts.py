"""What `warpbee race` says of stock PyTorch programs, and whether their results stay the same."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from bench.programs.race_programs import RACE_PROGRAMS, Digests
from bench.record import PROGRAMS, Record
from harness import Command, Outcome
from race_report import Finding, RaceReport, describe

ENVIRONMENT = {"CUBLAS_WORKSPACE_CONFIG": ":4096:8", "OMP_NUM_THREADS": "2"}


def command(name: str, form: str) -> Command:
    return [sys.executable, PROGRAMS / "race_programs.py", name, form]


def digests(outcome: Outcome) -> Digests:
    return dict(json.loads(outcome.stdout.splitlines()[-1]))


def run_plain(record: Record, name: str) -> Digests:
    outcome = record.run(command(name, "fixed"), ENVIRONMENT)
    outcome.require_success()
    return digests(outcome)


def run_checked(record: Record, name: str, form: str) -> tuple[RaceReport, Digests]:
    path = record.scratch / f"race-{name}-{form}.json"
    outcome = record.run(record.build.race_checked([], path, command(name, form)), ENVIRONMENT)
    return record.race_report(path, outcome), digests(outcome)


def check_clean(record: Record, title: str, report: RaceReport) -> None:
    findings, checked = report.findings, report.data["checked"]
    record.problems(f"{title} findings", [describe(finding) for finding in findings])
    value = f"{len(findings)} in {checked['launches']:,} launches, {checked['transfers']:,} copies"
    record.check(f"{title} findings", value, "none", not findings and checked["launches"] > 0)
    record.problems(f"{title} unchecked", report.unchecked)
    record.check(f"{title} unchecked", str(len(report.unchecked)), "none", not report.unchecked)


def sides(finding: Finding) -> tuple[str, ...]:
    return tuple(sorted(f"{side['action']} {side['access']}" for side in finding["accesses"]))


def check_found(record: Record, title: str, report: RaceReport, race: tuple[str, str]) -> None:
    """Unrolled code makes several pairs of sites out of one mistake."""
    others = [describe(finding) for finding in report.findings if sides(finding) != race]
    found = sum(sides(finding) == race for finding in report.races)
    record.problems(f"{title} other findings", others)
    value = f"{found} pairs of sites, {len(others)} others"
    record.check(f"{title} {' / '.join(race)}", value, "found", found > 0 and not others)


def measure(record: Record, name: str) -> None:
    race = RACE_PROGRAMS[name].race
    title = f"race_{name}:"
    with ThreadPoolExecutor(3) as pool:
        plain = pool.submit(run_plain, record, name)
        fixed = pool.submit(run_checked, record, name, "fixed")
        if race:
            check_found(record, title, run_checked(record, name, "racy")[0], race)
            title += " fixed,"
    report, results = fixed.result()
    check_clean(record, title, report)
    changed = [key for key, value in plain.result().items() if results[key] != value]
    value = f"NOT {', '.join(changed)}" if changed else ", ".join(results)
    record.check(f"{title} bit-identical", value, "all", not changed)
