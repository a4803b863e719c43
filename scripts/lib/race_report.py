"""What `warpbee race --json` wrote."""

import json
from pathlib import Path
from typing import Any

from harness import Outcome, require

RACE_STATUS = 66

Finding = dict[str, Any]


def line_of(access: dict[str, Any]) -> tuple[str, int]:
    return Path(access["file"] or "?").name, access["line"] or 0


def describe_access(access: dict[str, Any]) -> str:
    file, line = line_of(access)
    kernel = access["kernel"]
    name = (kernel["demangled"] or kernel["name"]) if kernel else access["function"]
    return f"{access['action']} {access['access']} at {file}:{line} in {name or '?':.60}"


def describe(finding: Finding) -> str:
    accesses = " / ".join(map(describe_access, finding["accesses"]))
    return f"{finding['severity']}: {accesses}"


class RaceReport:
    """Of a run whose command succeeded; anything else raises CheckError."""

    def __init__(self, path: Path, outcome: Outcome) -> None:
        ending = f"{outcome.ending}: {outcome.stderr.strip()[-300:]}"
        require(path.exists() and path.stat().st_size, f"warpbee wrote no report: {ending}")
        self.data: dict[str, Any] = json.loads(path.read_text())
        self.findings: list[Finding] = self.data["findings"]
        self.races = [finding for finding in self.findings if finding["severity"] == "race"]
        self.unchecked = [f"{row['count']} {row['what']}" for row in self.data["unchecked"]]
        command = self.data["command"]
        failure = f"the command ended with status {command['status']}, signal {command['signal']}"
        require(command["status"] == 0, failure)
        require(outcome.status == (RACE_STATUS if self.races else 0), f"warpbee: {ending}")

    def summary(self) -> str:
        return "; ".join([self.data["verdict"], *map(describe, self.findings), *self.unchecked])
