"""A Python program's races are reported at its lines. WARPBEE_PYTHONS lists more interpreters."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

from command_case import BUILD, CommandCase

HERE = Path(__file__).parent
SCRIPTS = HERE / "scripts.py"
RACE, MOST_FRAMES = 66, 64
SUPPORT = (
    "import sys, sysconfig; print((3, 10) <= sys.version_info < (3, 15)"
    " and not sysconfig.get_config_var('Py_GIL_DISABLED'))"
)


def marked(mark: str, source: Path = SCRIPTS) -> tuple[str, int]:
    lines = enumerate(source.read_text().splitlines(), 1)
    (number,) = (n for n, line in lines if f"mark: {mark} " in line + " ")
    return str(source), number


def where(place: dict[str, Any]) -> tuple[str, int]:
    return place["file"], place["line"]


def script_frames(place: dict[str, Any]) -> tuple[tuple[str, int, str], ...]:
    return tuple((*where(frame), frame["function"]) for frame in place["stack"] if frame["python"])


class PythonCase(CommandCase):
    python = sys.executable

    def check(self, script: str, *options: str, status: int = RACE) -> list[dict[str, Any]]:
        self.environment |= {
            "LD_LIBRARY_PATH": str(BUILD / "standin"),
            "PYTHONPATH": str(HERE / "dist-packages"),
            "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
        }
        options = ("--json", "r.json", "--gpu-memory", "1M", *options)
        command = (self.python, "-B", SCRIPTS, script, BUILD / "tests/race_python")
        self.result = self.warpbee("race", *options, "--", *command, status=status)
        self.report = json.loads((self.folder / "r.json").read_text())
        self.assertEqual(self.report["command"]["status"], 0, self.result.stderr)
        return list(self.report["findings"])


class Supported(PythonCase):
    def test_each_line_of_the_user_is_an_entry(self) -> None:
        findings = self.check("lines")
        reads = [where(finding["accesses"][1]) for finding in findings]
        expected = [marked(mark) for mark in ("one", "two", "copied", "method")]
        self.assertEqual(len(reads), 6)
        self.assertLess({*expected, marked("extension", HERE / "extension.c")}, set(reads))
        for finding in findings:
            self.assertEqual(where(finding["accesses"][0]), marked("download"))
            self.assertEqual(where(finding["allocation"]["made_at"]), marked("allocation"))
        self.assertIn(f"scripts.py:{marked('one')[1]} in lines\n      from ", self.result.stderr)
        self.assertNotIn("_PyEval", self.result.stderr)

    def test_stacks_are_those_that_python_sees(self) -> None:
        found = {script_frames(finding["accesses"][1]) for finding in self.check("shapes")}
        stacks = json.loads(self.result.stdout)
        self.assertEqual(found, {tuple(map(tuple, stack[:MOST_FRAMES])) for stack in stacks})
        self.assertNotIn("\x1b", self.result.stderr)

    def test_a_library_s_kernels_go_by_their_launches(self) -> None:
        findings = self.check("launches", "--write-suppressions", "s")
        self.assertCountEqual(
            [[where(access["enqueued_at"]) for access in f["accesses"]] for f in findings],
            [[marked("launch"), marked("rival")], [marked("launch"), marked("again")]],
        )
        self.assertNotIn("-lineinfo", self.result.stderr)
        self.check("launches", "--suppressions", "s", "--watch", "none", status=0)
        self.assertEqual(self.report["suppressed"], 2)

    def test_suppressions_name_lines_and_functions(self) -> None:
        line = f"[line]\nsource = scripts.py:{marked('one')[1]}\n"
        self.write("s", line + "[function]\nfunction = __init__\n[package]\nsource = ctypes/*")
        left = {where(f["accesses"][1]) for f in self.check("lines", "--suppressions", "s")}
        self.assertIn(marked("two"), left)
        self.assertEqual(left & {marked(mark) for mark in ("one", "method", "copied")}, set())

    def test_threads_without_frames_share_an_entry(self) -> None:
        (finding,) = self.check("native_threads", "--write-suppressions", "s")
        self.assertGreaterEqual(finding["count"], 3)
        self.check("native_threads", "--suppressions", "s", status=0)

    def test_a_recursion_is_few_places(self) -> None:
        self.assertEqual(len(self.check("recursion")), 12)
        self.assertEqual(self.report["unchecked"], [])

    def test_daemon_threads_outlive_the_interpreter(self) -> None:
        self.assertEqual(self.check("daemons", status=0), [])
        self.assertEqual(self.check("daemons", "--watch", "none", status=0), [])

    def test_names_have_a_limit(self) -> None:
        self.assertEqual(len(self.check("endless_names")), 1)
        self.assertIn("there was no room for every stack", self.report["notes"])


class Unsupported(PythonCase):
    def test_stacks_are_native(self) -> None:
        accesses = [access for finding in self.check("lines") for access in finding["accesses"]]
        self.assertEqual({script_frames(access) for access in accesses}, {()})
        self.assertTrue(all(access["stack"] for access in accesses))


def load_tests(loader: unittest.TestLoader, *_: object) -> unittest.TestSuite:
    suite = unittest.TestSuite()
    for python in (sys.executable, *os.environ.get("WARPBEE_PYTHONS", "").split()):
        is_supported = subprocess.check_output((python, "-c", SUPPORT), text=True) == "True\n"
        case = type(python, (Supported if is_supported else Unsupported,), {"python": python})
        suite.addTests(loader.loadTestsFromTestCase(case))
    return suite


if __name__ == "__main__":
    unittest.main()
