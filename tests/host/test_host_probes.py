"""Host probes under warpbee run, on the stand-in driver. caller.c has the scenarios."""

import errno
import json
import os
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "cli"))
from command_case import BUILD, CommandCase

PROBES = Path(__file__).with_name("probes")
LAUNCH, COPY, ALLOC, SYNC = range(1, 5)
GRID, BLOCK = [2, 1, 1], [50, 1, 1]
PER_THREAD_STREAM, OUT_OF_MEMORY = 2, 2


class HostCase(CommandCase):
    def trace(self, probe, scenario, *options):
        """Returns what the program printed."""
        self.environment |= {
            "LD_LIBRARY_PATH": os.environ["STANDIN_DIR"],
            "STANDIN_JOURNAL": "journal",
        }
        probe = probe if probe == "launchlat" else PROBES / f"{probe}.bpf.c"
        command = [BUILD / "tests/host/host_caller", scenario]
        self.result = self.warpbee("run", probe, *options, "--json", "r.json", "--", *command)
        self.report = json.loads((self.folder / "r.json").read_text())
        self.assertTrue(self.report["complete"], self.result.stderr)
        return json.loads(self.result.stdout)

    def rows(self, name):
        return {row["key"]: row["value"] for row in self.report["maps"][name]}

    def calls(self, section, *fields):
        calls = [call | call["seen"] for call in self.rows("calls").values()]
        return [tuple(call[f] for f in fields) for call in calls if call["section"] == section]

    def kernel_ids(self):
        ids = {kernel["name"]: kernel["id"] for kernel in self.report["kernels"]}
        self.assertEqual(len(ids), len(self.report["kernels"]))
        return ids

    def printed(self):
        return self.report["events"]["bpf_printk"]["first"]


class Sections(HostCase):
    def test_every_way_to_launch(self):
        told = self.trace("calls", "launches")
        one, two, stream = 1, 2, told["stream"]
        self.assertEqual(self.kernel_ids(), {"add_one": one, "add_two": two})
        self.assertEqual(
            self.calls(LAUNCH, "kernel_id", "stream", "kind", "captured"),
            [
                (one, 0, 0, 0),
                (two, stream, 0, 0),
                (one, PER_THREAD_STREAM, 0, 0),
                (one, stream, 1, 0),
                (one, stream, 0, 1),
                (0, stream, 2, 0),
                (one, 0, 0, 1),
            ],
        )
        kernel, graph = (GRID, BLOCK, told["cells"], 8), ([0] * 3, [0] * 3, 0, 0)
        self.assertEqual(
            self.calls(LAUNCH, "grid", "block", "argument", "argument_size"),
            [kernel] * 5 + [graph, kernel],
        )

    def test_k_narrows_launches(self):
        self.trace("calls", "launches", "-k", "add_two")
        self.assertEqual(self.calls(LAUNCH, "kernel_id", "kind"), [(1, 0), (0, 2)])

    def test_copies_allocations_and_waits(self):
        told = self.trace("calls", "memory")
        device, ordered, pinned, text, back, stream = told.values()
        fields = "kind", "bytes", "address", "stream"
        self.assertEqual(
            self.calls(COPY, *fields, "source"),
            [
                (1, 64, device, 0, text),
                (3, 32, ordered, 0, device),
                (2, 32, back, 0, ordered),
                (2, 8, pinned, stream, device),
                (1, 48, device, stream, text),
            ],
        )
        allocated = [(0, 256, device, 0), (2, 128, pinned, 0), (0, 512, ordered, stream)]
        freed = [(3, 0, ordered, stream), (3, 0, pinned, 0), (3, 0, device, 0)]
        self.assertEqual(self.calls(ALLOC, *fields), allocated + freed)
        self.assertEqual(self.calls(SYNC, "kind", "stream"), [(1, stream), (2, 0), (0, 0)])
        self.assertNotIn((0,), self.calls(SYNC, "duration_ns"))

    def test_the_device_sees_what_the_host_wrote_under_the_same_id(self):
        self.trace("both_sides", "launches")
        self.assertEqual(self.rows("block_sizes"), {self.kernel_ids()["add_two"]: BLOCK[0]})
        expected = {"launches": 1, "threads_told": GRID[0] * BLOCK[0]}
        self.assertEqual(self.report["globals"], expected)
        self.assertNotIn("warpbee_clock", (self.folder / "journal").read_text())


class Uprobes(HostCase):
    def test_a_launch_has_the_runtimes_arguments(self):
        told = self.trace("uprobes", "launches")
        shape = f"launch {1 << 32 | GRID[0]:x} 1 {1 << 32 | BLOCK[0]:x} 1 {told['cells']}"
        stream = told["stream"]
        ends = ["0 id 1", f"{stream} id 2", f"{PER_THREAD_STREAM} id 1", f"{stream} id 1"]
        launches = [line for line in self.printed() if line.startswith("launch")]
        self.assertEqual(launches, [f"{shape} {end}" for end in ends])

    def test_copies_and_allocations(self):
        device, ordered, _, text, back, _ = self.trace("uprobes", "memory").values()
        self.assertEqual(
            self.printed(),
            [
                f"alloc 256 0 {device}",
                f"alloc {1 << 40} {OUT_OF_MEMORY} 0",
                f"copy {device} {text} 64 1",
                f"copy {ordered} {device} 32 3",
                f"copy {back} {ordered} 32 2",
                f"free {device}",
            ],
        )


class Helpers(HostCase):
    def test_reads_stop_at_a_missing_page_and_keep_errno(self):
        pid, fault = self.trace("process", "edge")["pid"], -errno.EFAULT
        expected = [f"5 edge, 3 ed, {fault} 0", f"{fault} [] host_caller {pid}"]
        self.assertEqual(self.printed(), expected)

    def test_threads_lose_nothing_uncounted(self):
        threads, rounds = self.trace("crowd", "threads", "--events", "events").values()
        calls = threads * rounds
        self.assertEqual(list(self.rows("by_thread").values()), [rounds] * threads)
        self.assertEqual(self.report["globals"], {"calls": calls, "refused": calls - 4})
        self.assertEqual(self.report["dropped"], calls - 4)
        lines = (self.folder / "events").read_text().splitlines()
        turns = sorted(json.loads(line)["value"] for line in lines)
        self.assertEqual(turns, [n for n in range(calls) if n % 3 != 2])


class Clock(HostCase):
    def test_queued_launches_are_paired_and_graphs_left_out(self):
        """Three launches wait 300, 200 and 100 ms, after one that the driver refused."""
        self.trace("launchlat", "queued")
        counts, (clock,) = self.report["globals"], self.report["clocks"]
        total = counts.pop("total_ns")
        self.assertEqual(counts, {"paired": 3, "in_graphs": 3, "unpaired": 0, "negative": 0})
        self.assertEqual(sum(self.rows("latency_ns").values()), 3)
        self.assertGreater(total + 3 * clock["error_ns"], 600e6)
        self.assertLess(total, 3 * 60e9)
        self.assertEqual(clock["resolution_ns"], 32)
        self.assertGreater(clock["calibrations"], 1)


if __name__ == "__main__":
    unittest.main()
