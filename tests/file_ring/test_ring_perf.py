"""ring_perf, and the benchmark's reading of it. The argument is the build folder."""

import sys
import tempfile
import unittest
from pathlib import Path

from bench.file_ring_rate import judge, rates
from bench.record import Record
from harness import Build, Outcome, run

BUILD = Build(Path(sys.argv[1]))
STANDIN = BUILD.folder / "standin"
NO_GPU = {"WARPBEE_GDR_ENABLED": "0"}


class RingPerf(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def perf(self, words: str, environment: dict[str, str] = NO_GPU) -> Outcome:
        options = ["--size", "8M", "--rounds", "1", "--dir", str(self.folder), *words.split()]
        outcome = run([BUILD.tool("ring_perf"), *options], 300, environment)
        self.assertEqual(list(self.folder.iterdir()), [])
        return outcome

    def test_without_a_gpu_it_says_so(self) -> None:
        outcome = self.perf("")
        outcome.require_success()
        self.assertIn("host memory, not a GPU: ", outcome.stdout)
        self.assertRegex(outcome.stdout, r"\nthe bytes are right\nread \d+\.\d+ GB/s\n\Z")
        self.assertEqual(len(rates(outcome.stdout)), 8)

    @unittest.skipUnless((STANDIN / "libcuda.so.1").exists(), "needs the stand-in driver")
    def test_a_sweep_has_a_row_for_each_combination(self) -> None:
        words = "--threads 2,3 --chunk 64K,64M --path threads,uring,stream,direct"
        outcome = self.perf(words, {"LD_LIBRARY_PATH": str(STANDIN)})
        outcome.require_success()
        lines = outcome.stdout.splitlines()
        self.assertIn("to GPU 0", lines[0])
        self.assertEqual(sum(" 64K " in line and "staged" in line for line in lines), 8)
        self.assertEqual(sum("left out" in line and "256 MiB" in line for line in lines), 8)

    def test_bad_options_are_named(self) -> None:
        for words, status, cause in (
            ("--size 5M", 2, "multiple of 4M"),
            ("--size 99999999999999999999G", 2, "not a number"),
            ("--threads 2,,3", 2, "'' is not a number"),
            ("--rounds 1x", 2, "'1x'"),
            ("--path tape", 2, "no path 'tape'"),
            ("--speed", 2, "'--speed'"),
            ("more", 2, "'more'"),
            (f"--dir {self.folder}/none", 1, "cannot make a file"),
        ):
            with self.subTest(words):
                outcome = self.perf(words)
                self.assertEqual((outcome.status, outcome.stdout), (status, ""))
                self.assertIn(cause, outcome.stderr)

    def test_the_benchmark_applies_each_limit(self) -> None:
        for loop, threads, staging, place, fails in (
            (4.0, 35.5, 256, "GPU 0", False),
            (4.1, 35.5, 256, "GPU 0", True),
            (4.0, 35.6, 256, "GPU 0", True),
            (4.0, 35.5, 257, "GPU 0", True),
            (4.0, 35.5, 256, "host memory, not a GPU: none", True),
        ):
            record = Record(BUILD, self.folder, self.folder, 1, "")
            judge(
                record,
                f"2048 MiB from the page cache to {place}\n"
                f"read: loop of pread and copy  {loop} GB/s\nread: 16 threads  {threads} GB/s\n"
                f"read: ring  32.0 GB/s\nring: {staging} MiB of staging\n",
            )
            self.assertEqual(record.failed(), fails)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1], buffer=True)
