"""The ready tools: their list, and those of their GPU cases that the stand-in driver can run."""

import dataclasses
import os
import sys
import unittest
from pathlib import Path

TESTS = Path(__file__).parents[1]
sys.path += [str(TESTS / folder) for folder in ("cli", "gpu", "gpu/tools", "../scripts/lib")]
from command_case import BUILD, CommandCase  # noqa: E402
from tools_cases import cases  # noqa: E402

from harness import Build, CheckError  # noqa: E402
from trial import PlainRuns, Trial  # noqa: E402

SOURCES = sorted((TESTS.parent / "tools").glob("*.bpf.c"))
NAMES = [source.name.removesuffix(".bpf.c") for source in SOURCES]
# The emulator has few floating-point instructions, and its clock is not the host's.
ONLY_ON_GPU = ("tools/nancheck_formats", "tools/launchlat")


class Listing(CommandCase):
    def test_each_tool_has_a_line(self) -> None:
        lines = self.warpbee("tools").stdout.splitlines()
        self.assertEqual([line.split()[0] for line in lines], NAMES)
        for line in lines:
            self.assertRegex(line, r"^\w+ +[A-Z][^*]{20,85}\.$")

    def test_a_printed_source_is_a_probe_without_warnings(self) -> None:
        for name, source in zip(NAMES, SOURCES, strict=True):
            with self.subTest(name):
                text = self.warpbee("tools", name).stdout
                self.assertEqual(text, source.read_text())
                self.warpbee("verify", "--strict", self.write("copy.bpf.c", text))

    def test_mistakes(self) -> None:
        self.assert_refused(["tools", "tpo"], 2, "tpo: no such tool")
        self.assert_refused(["tools", "../tools/top"], 2, "no such tool")
        self.assert_refused(["tools", "top", "hang"], 2, "name one tool")
        self.assert_refused(["tools", "--all"], 2, "unknown option --all")


class Unprobed(CommandCase):
    def test_no_all_clear_without_a_probed_launch(self) -> None:
        self.environment["LD_LIBRARY_PATH"] = os.environ["STANDIN_DIR"]
        player = ["--", BUILD / "gpu/window_player", "a0"]
        self.assertIn("No load or store", self.warpbee("run", "bankconf", *player).stderr)
        for rest in (["-k", "none", *player], ["--skip", "9", *player], ["--", "true"]):
            with self.subTest(rest):
                traced = self.warpbee("run", "bankconf", *rest)
                self.warpbee("run", "bankconf", "--json", "r.json", "--html", "r.html", *rest)
                merged = self.warpbee("merge", "r.json")
                texts = [traced.stderr, merged.stdout, (self.folder / "r.html").read_text()]
                for text in texts:
                    self.assertIn("No launch was probed.", text)
                    self.assertNotIn("No load or store", text)


class Planted(CommandCase):
    def test_cases(self) -> None:
        plain_runs = PlainRuns()
        standin = (("LD_LIBRARY_PATH", os.environ["STANDIN_DIR"]),)
        for number, case in enumerate(cases("planted-standin", on_gpu=False)):
            if case.name.startswith(ONLY_ON_GPU):
                continue
            # Kernels that run at once share the emulator's warp slots, so only these do.
            eager = (("STANDIN_EAGER", "1"),) if case.name.startswith("tools/hang") else ()
            emulated = dataclasses.replace(case, environment=standin + eager)
            trial = Trial(emulated, Build(BUILD), 120, self.folder / f"{number}.json", plain_runs)
            with self.subTest(case.name):
                try:
                    case.check(trial)
                except CheckError as error:
                    self.fail(f"{error}\n{trial.transcript()[:3000]}")


if __name__ == "__main__":
    unittest.main()
