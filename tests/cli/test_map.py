"""warpbee map, on a trace whose command opens no GPU. tests/gpu has it on one that does."""

import json
import subprocess
import unittest

from command_case import PATIENCE, WARPBEE, CommandCase

MAPS = """
s32 level = 3; u64 total = 9; const volatile int fixed = 1;
struct point { s16 x; char tag[4]; };
WBEE_ARRAY(table, u64, 4);
WBEE_MAP(places, BPF_MAP_TYPE_HASH, struct point, double, 2);
WBEE_MAP(own, 1502, u32, u8, 2);
WBEE_MAP(ring, 1527, u32, u64, 2);
"""


class Map(CommandCase):
    def setUp(self):
        super().setUp()
        self.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0:detect_leaks=0"
        self.environment["BPFTIME_MAP_GPU_THREAD_COUNT"] = "3"
        probe = self.probe("", declarations=MAPS)
        self.trace = subprocess.Popen(
            [WARPBEE, "run", probe, "--json", "r.json", "--", "sh", "-c", "echo $$; read _; true"],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.addCleanup(self.end_trace)
        self.command_pid = self.trace.stdout.readline().strip()
        self.pid = ["--pid", str(self.trace.pid)]

    def end_trace(self):
        self.trace.stdin.close()
        self.trace.stdout.close()
        self.assertEqual(self.trace.wait(PATIENCE), 0)

    def map(self, *arguments):
        return self.warpbee("map", *arguments, *self.pid).stdout

    def test_list_names_the_trace_and_its_maps(self):
        traces = json.loads(self.warpbee("map", "list", "--json").stdout)["traces"]
        [ours] = [trace for trace in traces if trace["pid"] == self.trace.pid]
        self.assertIn("run p.bpf.c", ours["command"])
        self.assertEqual(
            {row["name"]: (row["kind"], row["value_bytes"]) for row in ours["maps"]},
            {
                "level": ("global", 4),
                "total": ("global", 8),
                "table": ("array", 8),
                "places": ("hash", 8),
                "own": ("thread-array", 1),
                "ring": ("ring", 8),
            },
        )
        self.assertRegex(self.map("list"), r"\n  places +hash +1 +6 +8 +2 +0  device\n")

    def test_writes_show_in_lookups_dumps_and_the_report(self):
        self.map("update", "level", "-7")
        self.map("update", "table", "0x2", "40")
        self.map("update", "own", "1", "[1, 2, 3]")
        self.map("update", "places", '{x = -1, tag = "a"}', "-.5", "--if-absent")
        self.map("update", "places", "{2}", "1")
        self.map("delete", "places", '{"x": 2}')
        self.assertEqual(self.map("lookup", "level"), "-7\n")
        self.assertEqual(self.map("lookup", "total", "--snapshot"), "9\n")
        self.assertEqual(self.map("lookup", "places", '{-1, "a"}'), "-0.5\n")
        self.assertEqual(
            json.loads(self.map("lookup", "table", "2", "--json")),
            {"version": 1, "path": "host memory", "value": 40},
        )
        by_command = self.warpbee("map", "dump", "table", "level", "-p", self.command_pid)
        self.assertEqual(by_command.stdout, "level = -7\ntable:\n  [2] = 40\n")
        dump = json.loads(self.map("dump", "--json"))
        self.end_trace()
        for report in dump, json.loads((self.folder / "r.json").read_text()):
            self.assertEqual(report["globals"], {"level": -7, "total": 9})
            self.assertEqual(
                report["maps"],
                {
                    "table": [{"key": 2, "value": 40}],
                    "places": [{"key": {"x": -1, "tag": "a"}, "value": -0.5}],
                    "own": [{"key": 1, "value": [1, 2, 3]}],
                },
            )

    def test_a_key_can_be_pasted_from_a_dump(self):
        self.map("update", "places", "{1, <22 5c 6e 1b>}", "5")
        key = self.map("dump", "places").splitlines()[1].removeprefix("  [").removesuffix("] = 5")
        self.assertEqual(key, r'{x = 1, tag = "\"\\n\x1b"}')
        self.assertEqual(self.map("lookup", "places", key), "5\n")

    def test_several_traces_are_named(self):
        inner = self.warpbee("run", "count", "--", WARPBEE, "map", "dump", status=1)
        self.assertRegex(inner.stderr, rf"name one by its process id: .*\b{self.trace.pid}\b")

    def test_each_refusal_names_its_cause(self):
        self.map("update", "places", "{1}", "1")
        self.map("update", "places", "{2}", "2")
        for arguments, status, cause in [
            ("", 2, "usage: warpbee map list|dump"),
            ("lookup", 2, "usage: warpbee map lookup NAME"),
            ("delete places {1} --snapshot", 2, "usage: warpbee map delete"),
            ("update table 1 1 --if-absent --if-present", 2, "exclude each other"),
            ("lookup tabel 1", 2, "there are: level, total, "),
            ("dump fixed", 2, "no map or global is called 'fixed'"),
            ("lookup ring 0", 2, "is a ring"),
            ("lookup table", 2, "give a key"),
            ("lookup level 0", 2, "has no keys"),
            ("lookup table -1", 2, "bad key for 'table': -1 does not fit"),
            ("update level x", 2, "bad value for 'level': expected an integer"),
            ("lookup table 4", 1, "no key 4; its last is 3"),
            ("lookup table 4 --snapshot", 1, "no key 4; its last is 3"),
            ("update table 4 1", 1, "no key 4; its last is 3"),
            ("update table 0 1 --if-absent", 1, "has the key 0 already"),
            ("delete table 0", 1, "cannot be deleted"),
            ("update places {3} 1", 1, "is full; max_entries is 2"),
            ("update places {3} 1 --if-present", 1, "has no key {3}"),
            ("delete places {3}", 1, "has no key {3}"),
        ]:
            self.assert_refused(["map", *arguments.split(), *self.pid], status, cause)
        self.assert_refused(["map", "list", "--pid", "x"], 2, "takes a process id")
        self.end_trace()
        self.assert_refused(["map", "dump", *self.pid], 1, str(self.trace.pid))


if __name__ == "__main__":
    unittest.main()
