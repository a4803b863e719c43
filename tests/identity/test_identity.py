"""Launch ids and streams under warpbee run, on the stand-in. launcher.c has the scenarios."""

import json
import os
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "cli"))
sys.path.append(str(Path(__file__).parents[1] / "gpu/identity"))
sys.path.append(str(Path(__file__).parents[2] / "scripts/lib"))
from command_case import BUILD, CommandCase
from sights import count_unknown

PROBES = Path(__file__).parents[1] / "gpu/identity/probes"
THREADS, GRAPH_KERNELS = 100, 2


class Identity(CommandCase):
    def trace(self, scenario, probe, *options):
        self.environment |= {
            "LD_LIBRARY_PATH": os.environ["STANDIN_DIR"],
            "STANDIN_JOURNAL": "journal",
            "STANDIN_GPUS": "90,90",
        }
        command = [BUILD / "tests/identity/identity_launcher", *scenario.split()]
        self.warpbee("run", probe, *options, "--json", "r.json", "--", *command)
        self.report = json.loads((self.folder / "r.json").read_text())

    def unknown(self, scenario):
        self.trace(scenario, PROBES / "identity_ends.bpf.c")
        return count_unknown(self.report, THREADS, GRAPH_KERNELS)

    def markers(self):
        return (self.folder / "journal").read_text().count("run warpbee_mark")

    def test_every_way_to_launch(self):
        self.assertEqual(self.unknown("kinds"), 0)
        self.assertEqual(self.markers(), 12)
        self.assertEqual(len({row["key"]["stream"] for row in self.report["maps"]["seen"]}), 6)

    def test_threads(self):
        self.assertEqual(self.unknown("threads"), 0)

    def test_replays(self):
        self.assertEqual(self.unknown("replays"), 0)

    def test_sites(self):
        self.trace("replays", PROBES / "identity_sites.bpf.c")
        self.assertEqual(count_unknown(self.report, THREADS, GRAPH_KERNELS), 0)

    def test_sites_through_ptx(self):
        self.trace("replays", Path(__file__).with_name("tally.bpf.c"), "--backend", "ptx")
        self.assertEqual(self.report["maps"]["seen_in"], self.report["maps"]["made_in"])
        self.assertEqual(len(self.report["maps"]["seen_in"]), 20)

    def test_processes_gpus_and_resets(self):
        self.assertEqual(self.unknown("contexts"), 0)
        self.assertEqual(len(self.report["maps"]["made"]), 12)

    def test_a_marker_reaches_32_grids(self):
        self.assertEqual(self.unknown("crowded 31"), 0)
        self.assertEqual(self.unknown("crowded 32"), 1)

    def test_a_lap_of_the_table_costs_a_launch_its_name_but_not_a_replay(self):
        for start in (0, 2**32 - 100):
            self.assertEqual(self.unknown(f"lapped {start}"), 1)

    def test_a_blocked_thread_holds_nobody_up_for_good(self):
        for call in ("marker", "launch"):
            self.assertEqual(self.unknown(f"blocked {call}"), 2)

    def test_a_graph_that_the_device_may_launch_has_no_name(self):
        self.assertEqual(self.unknown("from_device"), 1)

    def test_only_kernels_whose_probes_ask_get_markers(self):
        self.trace("replays", "count")
        asker = self.folder / "asker.bpf.c"
        asker.write_text(
            "#include <warpbee/probe.h>\n__u64 last;\n"
            'SEC("gpu/entry/add_two") int ask(void) { last = bpf_get_launch_id(); return 0; }\n'
        )
        self.trace("kinds", "count", asker)
        self.assertTrue(self.report["complete"])
        self.assertEqual(self.markers(), 0)


if __name__ == "__main__":
    unittest.main()
