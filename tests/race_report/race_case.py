"""Runs `warpbee race` on the stories of stories.c."""

import json
import shutil
from pathlib import Path
from typing import Any

from command_case import BUILD, CommandCase

HERE = Path(__file__).parent
PROGRAMS = BUILD / "tests/race_report"
RACE = 66


def marked(mark: str, source: str = "stories.c") -> int:
    lines = (HERE / source).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if f"mark: {mark} " in line)
    return number


class RaceCase(CommandCase):
    program = PROGRAMS / "quick/bin/warpbee"
    report: dict[str, Any]
    text: str

    def setUp(self) -> None:
        super().setUp()
        # A checker built with sanitizers is preloaded into programs that were not, and that leak.
        self.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:detect_leaks=0"
        for name in ("race_stories", "libplugin_one.so", "libplugin_two.so"):
            shutil.copy(PROGRAMS / name, self.folder)

    def check(self, *command: str, options: tuple[str, ...] = (), status: int = RACE) -> str:
        """Keeps the JSON and the text, and gives the command's output."""
        result = self.warpbee("race", "--json", "r.json", *options, "--", *command, status=status)
        self.report = json.loads((self.folder / "r.json").read_text())
        self.text = result.stderr
        return result.stdout

    def tell(self, stories: str, *options: str, status: int = RACE) -> list[dict[str, Any]]:
        self.check("./race_stories", *stories.split(), options=options, status=status)
        return list(self.report["findings"])
