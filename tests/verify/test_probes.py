"""Compiles the labelled probes with one clang and checks what `warpbee verify` says of them."""

import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from itertools import product
from pathlib import Path

HERE = Path(__file__).parent
WARPBEE = Path(os.environ["WARPBEE_BUILD"]) / "bin/warpbee"
CLANG = os.environ["CLANG"]
SKIPPED = 77


class ProbeCase(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.object = Path(folder.name) / "probe.bpf.o"

    def build(self, source, cpu="v3"):
        include = f"-I/usr/include/{platform.machine()}-linux-gnu"
        flags = ["-O2", "-g", "-target", "bpf", f"-mcpu={cpu}", include]
        subprocess.run([CLANG, *flags, "-c", source, "-o", self.object], check=True)

    def run_warpbee(self, command, *options):
        arguments = [WARPBEE, command, *options, self.object]
        return subprocess.run(arguments, capture_output=True, text=True, check=False)

    def verify(self, *options):
        result = self.run_warpbee("verify", "--json", *options)
        self.assertIn(result.returncode, (0, 1), result.stderr)
        report = json.loads(result.stdout)
        self.assertEqual(result.returncode, not report["accepted"])
        return report


class Labels(ProbeCase):
    def check_case(self, source):
        label = re.match(r"// expect: default=(\w+) strict=(\w+) tags=(\S+)", source.read_text())
        self.build(source)
        for verdict, options in ((label[1], []), (label[2], ["--strict"])):
            report = self.verify(*options)
            self.assertEqual(report["accepted"], verdict == "accept")
            if label[3] == "none":
                self.assertLessEqual({f["severity"] for f in report["findings"]}, {"repaired"})
            else:
                tags = {f["tag"] for f in report["findings"]}
                self.assertLessEqual(set(label[3].split(",")), tags)

    def test_cases(self):
        sources = sorted(HERE.glob("cases/*.bpf.c"))
        self.assertTrue(sources)
        for source in sources:
            with self.subTest(source.name):
                self.check_case(source)


class ExactTags(ProbeCase):
    def check_probe(self, probe, findings):
        expected = set(probe["section"].rpartition("/")[2].split(",")) - {"none"}
        tags = {"repaired" if f["severity"] == "repaired" else f["tag"] for f in findings}
        self.assertEqual(tags, expected, [(f["line"], f["text"]) for f in findings])
        errors = {"memory", "loop", "helper", "sync"}
        self.assertEqual(probe["accepted"], not expected & errors)
        for finding in findings:
            self.assertTrue(finding["line"] and finding["source"] and finding["advice"])
            if finding["tag"] not in errors:
                self.assertTrue(finding["origin"]["line"])
                self.assertGreater(finding["cost"]["us_per_million_threads"], 0)

    def test_exact_tags(self):
        for source, cpu in product(sorted(HERE.glob("cases/exact/*.bpf.c")), ("v1", "v3")):
            self.build(source, cpu)
            report = self.verify()
            written = re.findall(r"(?<!define )CASE\(|^SEC\(", source.read_text(), re.MULTILINE)
            self.assertEqual(len(report["probes"]), len(written))
            for probe in report["probes"]:
                with self.subTest(probe["name"], cpu=cpu):
                    own = [f for f in report["findings"] if f["probe"] == probe["name"]]
                    self.check_probe(probe, own)


class Command(ProbeCase):
    def test_text_shows_place_origin_cost_and_advice(self):
        self.build(HERE / "cases/side_effect_one_address.bpf.c")
        lines = self.run_warpbee("verify").stdout.splitlines()
        self.assertRegex(lines[0], r"address\.bpf\.c:15: warning: .* \[side-effect\]$")
        self.assertEqual(lines[1:3], ["   15 | *last = bpf_get_lane_id();", "      |       ^"])
        self.assertRegex(lines[3], r"^  origin: .*address\.bpf\.c:15: the lane id")
        self.assertRegex(lines[4], r"^  cost: about [\d.]+ us per million threads")
        self.assertRegex(lines[5], r"^  advice: ")
        self.assertRegex(lines[6], r": accepted; a thread runs at most \d+ instructions$")

    def test_an_or_of_disjoint_bits_keeps_a_stride(self):
        self.build(HERE / "cases/exact/coalescing.bpf.c")
        [finding] = [f for f in self.verify()["findings"] if f["probe"] == "stride_with_column"]
        self.assertIn("128 bytes apart", finding["text"])

    def test_text_shows_a_shared_finding_once(self):
        self.build(HERE / "cases/exact/effects.bpf.c")
        self.assertEqual(self.run_warpbee("verify").stdout.count("| total += 7;"), 1)
        probes = [f["probe"] for f in self.verify()["findings"] if "total += 7;" in f["source"]]
        self.assertEqual(sorted(probes), ["first_caller", "second_caller"])

    def test_no_repair_leaves_contention(self):
        self.build(HERE / "cases/contention_atomic_add.bpf.c")
        [repaired] = self.verify("--strict")["findings"]
        [warning] = self.verify("--no-repair")["findings"]
        self.assertEqual((repaired["severity"], warning["severity"]), ("repaired", "warning"))
        costs = [f["cost"]["us_per_million_threads"] for f in (repaired, warning)]
        self.assertAlmostEqual(costs[1] / costs[0], 32, places=2)
        self.assertEqual(self.run_warpbee("exec", "--strict", "--no-repair").returncode, 1)

    def test_budget(self):
        self.build(HERE / "cases/contention_atomic_add.bpf.c")
        count = self.verify()["probes"][0]["max_instructions"]
        self.assertTrue(self.verify("--budget", str(count))["accepted"])
        over = self.verify("--budget", str(count - 1))
        self.assertEqual((over["accepted"], over["findings"][-1]["tag"]), (False, "budget"))
        for bad in ("0", "-1", "1k", "", "9" * 30):
            result = self.run_warpbee("verify", "--budget", bad)
            self.assertEqual(result.returncode, 2)
            self.assertIn("--budget takes a number", result.stderr)


if __name__ == "__main__":
    if not shutil.which(CLANG):
        print(f"skipped: needs {CLANG}")
        sys.exit(SKIPPED)
    unittest.main()
