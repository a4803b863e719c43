"""One case being run: its program with and without warpbee. scenario.h has the output format."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import SKIPPED, Build, Command, Outcome, Report, count_twins, require, run
from race_report import RaceReport


class SkipError(Exception):
    """The case needs something that this machine lacks."""


@dataclass(frozen=True)
class Case:
    name: str
    command: str  # words apart; the first, and any with a dot, are files in the build's gpu folder
    options: str  # of `warpbee run`, or of `warpbee race`
    check: Callable[["Trial"], None]
    environment: tuple[tuple[str, str], ...] = ()
    alone: bool = False  # it needs the whole GPU
    needs_twin: bool = False  # it fails if no kernel has one


class PlainRuns:
    """Runs each untraced command once, however many cases compare with it."""

    def __init__(self) -> None:
        self._locks: dict[object, threading.Lock] = {}
        self._outcomes: dict[object, Outcome] = {}

    def get(self, case: Case, start: Callable[[], Outcome]) -> Outcome:
        key = (case.command, case.environment)
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._outcomes:
                self._outcomes[key] = start()
        return self._outcomes[key]


class Trial:
    def __init__(
        self, case: Case, build: Build, timeout: float, report: Path, plain_runs: PlainRuns
    ) -> None:
        self.case, self.timeout = case, timeout
        self._build, self._report, self._plain_runs = build, report, plain_runs
        self._outcomes: list[Outcome] = []

    def command(self) -> Command:
        name, *words = self.case.command.split()
        program = self._build.gpu_file(name)
        if not program.exists():
            raise SkipError(f"{name} was not built")
        return [program, *(self._build.gpu_file(word) if "." in word else word for word in words)]

    def traced_command(self) -> Command:
        return self._build.traced(self.case.options.split(), self._report, self.command())

    def plain(self) -> Outcome:
        outcome = self._plain_runs.get(self.case, lambda: self._run(self.command()))
        self._outcomes.append(outcome)
        if outcome.status == SKIPPED:
            raise SkipError(outcome.stderr.strip())
        require(outcome.status == 0, f"without warpbee: {outcome.ending}: {outcome.stderr.strip()}")
        return outcome

    def traced(self) -> Outcome:
        if not self.case.needs_twin:
            return self.run(self.traced_command())
        log = self._report.with_suffix(".log")
        outcome = self.run(["env", f"WARPBEE_LOG={log}", *self.traced_command()])
        outcome.require_success()
        require(count_twins(log), "no kernel has a twin")
        return outcome

    def traced_unchanged(self) -> Outcome:
        """The traced run, which must succeed with the results of the plain one."""
        plain = self.plain()
        traced = self.traced()
        traced.require_success()
        require_same_results(plain.stdout, traced.stdout)
        return traced

    def race_checked(self, command: Command) -> tuple[Outcome, RaceReport]:
        """Runs a command under `warpbee race`. Only the last such run stays in the transcript."""
        self._report.unlink(missing_ok=True)
        options = self.case.options.split()
        outcome = self._run(self._build.race_checked(options, self._report, command))
        self._outcomes[1:] = [outcome]
        return outcome, RaceReport(self._report, outcome)

    @property
    def build(self) -> Build:
        return self._build

    def run(self, command: Command) -> Outcome:
        """Any other command, which joins the transcript."""
        self._outcomes.append(self._run(command))
        return self._outcomes[-1]

    def report(self) -> Report:
        return Report(self._report)

    def report_text(self) -> str:
        return self._report.read_text(errors="replace") if self._report.exists() else ""

    def transcript(self) -> str:
        report = self.report_text()
        return "".join(outcome.transcript(limit=4000) for outcome in self._outcomes) + report

    def _run(self, command: Command) -> Outcome:
        return run(command, self.timeout, dict(self.case.environment))


def values(output: str, keyword: str) -> Counter[str]:
    """Sums the lines `KEYWORD NAME VALUE` by name."""
    sums: Counter[str] = Counter()
    for line in output.splitlines():
        if line.startswith(f"{keyword} "):
            _, name, value = line.split()
            sums[name] += int(value)
    return sums


def require_same_results(plain: str, traced: str) -> None:
    """In any order, since threads and processes print side by side."""
    before, after = (
        Counter(line for line in output.splitlines() if not line.startswith("expect "))
        for output in (plain, traced)
    )
    lost, gained = list(before - after)[:2], list(after - before)[:2]
    require(before == after, f"results changed from {lost} to {gained}")
