"""The first frame of the user's code is found in what nvcc builds."""

import shutil
import unittest
from typing import Any

from command_case import BUILD, WARPBEE
from race_case import PROGRAMS, RaceCase, marked

LAUNCHES = ("plain", "unmangled", "internal", "hidden", "generic")


class Headlines(RaceCase):
    program = WARPBEE

    def places(self, build: str) -> list[dict[str, Any]]:
        """Where each second access was enqueued. The first is always main's memset."""
        self.environment["LD_LIBRARY_PATH"] = str(BUILD / "standin")
        self.check(str(PROGRAMS / f"launches-{build}"), options=("--gpu-memory", "1M"))
        self.assertEqual(self.report["unchecked"], [])
        pairs = [finding["accesses"] for finding in self.report["findings"]]
        self.assertEqual({first["function"] for first, _ in pairs}, {"main"})
        return [second["enqueued_at"] or second for _, second in pairs]

    def test_with_debug_information_it_is_the_line(self) -> None:
        for build in ("O0-g", "O2-g"):
            with self.subTest(build):
                self.assertCountEqual(
                    [place["line"] for place in self.places(build)],
                    [marked(mark, "launches.cu") for mark in (*LAUNCHES, "lambda")],
                )
                self.assertIn(f"launches.cu:{marked('atomic', 'launches.cu')}\n", self.text)
                self.assertNotIn("for files and lines", self.text)

    def test_without_it_is_the_function(self) -> None:
        for build in ("O0", "O2"):
            with self.subTest(build):
                self.assertCountEqual(
                    [place["function"].partition("(")[0] for place in self.places(build)],
                    [f"{name}_launcher" for name in (*LAUNCHES, "lambda")],
                )
                self.assertEqual(self.text.count("with -g and kernels with -lineinfo"), 1)

    def test_the_static_runtime_is_passed_over(self) -> None:
        self.environment["LD_LIBRARY_PATH"] = str(PROGRAMS / "first_call")
        shutil.copy(PROGRAMS / "launches-static", self.folder)
        for strip in ((), ("--strip-debug",), ("-w", "-N", "libcudart_static_*")):
            with self.subTest(strip):
                self.call("objcopy", *strip, "launches-static")
                self.check("env", "-u", "LD_PRELOAD", "./launches-static")
                access = self.report["findings"][0]["accesses"][0]
                self.assertEqual(access["function"], "main")
                self.assertGreater(access["frame"], 2)


if __name__ == "__main__":
    unittest.main()
