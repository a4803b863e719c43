"""Site ids from the probe to the report, on the stand-in driver."""

import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

sys.path.extend(str(Path(__file__).parents[1] / folder) for folder in ("cli", "gpu/sites"))
from command_case import BUILD, PATIENCE, WARPBEE, CommandCase
from known_lines import SOURCES, expected_places, marked, reported_places

BY_SITE = SOURCES / "probes/by_site.bpf.c"
LAUNCHER, BUILT = BUILD / "gpu/launcher", BUILD / "tests/sites"
LINEINFO = BUILT / "lineinfo.cubin"
THREADS = 50

WRITES = """#include <warpbee/probe.h>
struct key { __u32 lane; wbee_site_id site; };
WBEE_HASH(by_key, struct key, __u64, 8);
WBEE_RING(stores, struct key, 4096);
wbee_site_id last;
SEC("gpu/mem/*") int probe(struct wbee_site_context *site) {
    struct key key = {0, site->site_id};
    __u64 one = 1, x, y, z;
    bpf_get_thread_idx(&x, &y, &z);
    if (site->access != WBEE_WRITE || x) return 0;
    last = key.site;
    bpf_map_update_elem(&by_key, &key, &one, BPF_ANY);
    bpf_ringbuf_output(&stores, &key, sizeof key, 0);
    return 0;
}
"""


class SiteCase(CommandCase):
    def setUp(self):
        super().setUp()
        self.environment["LD_LIBRARY_PATH"] = os.environ["STANDIN_DIR"]

    def trace(self, probe, *options, image=LINEINFO, launches="direct 1\n"):
        self.result = self.warpbee(
            "run", probe, *options, "--json", "r.json", "--", LAUNCHER, image, input=launches
        )
        return json.loads((self.folder / "r.json").read_text())

    def label(self, line):
        return rf"direct\+0x[0-9a-f]+ STG {marked(line)}"


class Lines(SiteCase):
    def test_accesses_are_on_their_lines(self):
        expected = expected_places("inlining", THREADS) + expected_places("direct", 3 * THREADS)
        for backend in ("sass", "ptx"):
            with self.subTest(backend):
                launches = "inlining 1\ndirect 2\ndirect 1\n"
                report = self.trace(BY_SITE, "--backend", backend, launches=launches)
                self.assertEqual(reported_places(report), expected)
                self.assertEqual(
                    [(site["id"], site["function"], site["backend"]) for site in report["sites"]],
                    [(i + 1, "inlining" if i < 3 else "direct", backend) for i in range(6)],
                )
                self.assertEqual(Path(report["sites"][-1]["file"]), SOURCES / "kernels.cu")

    def test_without_line_info_a_site_is_an_offset(self):
        report = self.trace(BY_SITE, image=BUILT / "plain.cubin")
        self.assertEqual([site["file"] for site in report["sites"]], [None] * 3)
        self.assertEqual(
            [row["site"] for row in report["maps"]["visits"]],
            [f"direct+{site['offset']:#x} {site['opcode']}" for site in report["sites"]],
        )

    def test_a_damaged_table_is_named_and_the_sites_still_count(self):
        header = bytes([1, 1, 0xFB, 14, 10])
        image = self.write("bad.cubin", LINEINFO.read_bytes().replace(header, bytes(5)))
        report = self.trace(BY_SITE, image=image)
        self.assertEqual([row["value"] for row in report["maps"]["visits"]], [THREADS] * 3)
        self.assertEqual(
            report["notes"], ["some sites have no source lines: the line table is damaged"]
        )

    def test_processes_that_launch_in_another_order_share_ids(self):
        one = f"printf '%s 1\\n' $1 $2 | {LAUNCHER} {LINEINFO}"
        script = f"f() {{ {one}; }}; f direct inlining & f inlining direct; wait"
        self.warpbee("run", BY_SITE, "--json", "r.json", "--", "sh", "-c", script)
        report = json.loads((self.folder / "r.json").read_text())
        self.assertEqual(report["site_count"], 6)
        self.assertEqual(
            reported_places(report),
            expected_places("direct", 2 * THREADS) + expected_places("inlining", 2 * THREADS),
        )


class Reports(SiteCase):
    def test_globals_keys_and_events_name_their_site(self):
        probe, label = self.write("p.bpf.c", WRITES), self.label("direct sum")
        result = self.warpbee(
            "run", probe, "--events", "e", "--", LAUNCHER, LINEINFO, input="direct 1\n"
        )
        self.assertRegex(result.stderr, rf"last = 1  {label}\n")
        self.assertRegex(
            result.stderr, r"  lane  +\w+  site\n +0 +1  direct\+0x\w+ STG kernels.cu:\d+\n"
        )
        self.assertRegex(result.stderr, rf"  {{lane = 0, site = 1}}  {label}\n")
        self.assertRegex(result.stderr, r"warpbee: probed 1 site( \(.*\))?, 2 filtered out\n")
        self.assertRegex(json.loads((self.folder / "e").read_text())["site"], f"^{label}$")

    def test_a_probe_that_finds_no_site_says_so(self):
        probe = self.probe("__sync_fetch_and_add(&total, 1);", section="gpu/insn/mma/dir*")
        note = f"{Path(probe).name}: the probe probe matched kernels, but no site in them"
        for backend in ("sass", "ptx"):
            report = self.trace(probe, "--backend", backend)
            self.assertEqual(report["notes"], [note])
            self.assertEqual(report["kernels"][0]["sites"]["probed"], 0)

    def test_of_several_tools_the_one_without_a_site_is_named(self):
        note = "bankconf.bpf.o: the probe count_conflicts matched kernels, but no site in them"
        self.assertEqual(self.trace("coalesce", "bankconf")["notes"], [note])

    def test_an_array_that_is_too_short_for_the_ids_is_named(self):
        note = "the array visits has no room for site ids from 3 on; it needs 4 entries"
        for entries, notes in (("3", [note]), ("4", [])):
            probe = self.write("p.bpf.c", BY_SITE.read_text().replace("4096", entries))
            self.assertEqual(self.trace(probe)["notes"], notes)

    def test_splice_counts_only_probed_kernels_as_through_ptx(self):
        result = self.warpbee("splice", BY_SITE, LINEINFO, "-oout", "-kdirect", "--backend=ptx")
        self.assertRegex(result.stderr, r"probed 1 of \d+ kernels, 1 through PTX;")

    def test_a_trace_without_site_probes_has_no_sites(self):
        report = self.trace("count")
        self.assertEqual((report["site_count"], report["sites"]), (0, []))
        self.assertNotIn("sites", report["kernels"][0])
        self.assertNotIn("site", self.result.stderr)

    def test_splice_lists_sites_and_coverage(self):
        probe = self.write("p.bpf.c", WRITES)
        result = self.warpbee("splice", probe, LINEINFO, "-o", "out", "-k", "direct", "--sites")
        self.assertRegex(
            result.stdout,
            rf"\Aprobed direct: .*; 1 site.*, 2 filtered out\n  {self.label('direct sum')}\n\Z",
        )
        self.assertRegex(result.stderr, r"warpbee: probed 1 site.*, 2 filtered out\n")

    def test_other_processes_resolve_ids_while_the_trace_runs(self):
        command = [WARPBEE, "run", BY_SITE, "--json", "r.json", "--", LAUNCHER, LINEINFO]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(
            command, cwd=self.folder, env=self.environment, text=True, **pipes
        ) as run:
            print("direct 1", file=run.stdin, flush=True)
            self.assertEqual(run.stdout.readline(), "ran\n")
            pid, row = ["--pid", str(run.pid)], rf"{THREADS}  {self.label('direct sum')}\n"
            dumped = self.warpbee("map", "dump", "--plain", *pid).stdout
            self.assertRegex(dumped, rf"\[3\] = {row}")
            self.assertRegex(self.warpbee("map", "lookup", *pid, "visits", "3").stdout, row)
            *sites, end = self.call(BUILT / "site_resolver", str(run.pid)).stdout.splitlines()
            self.assertEqual(sites[2], f"direct global write 4 {SOURCES / marked('direct sum')}")
            self.assertEqual(end, "no site has the id 4")
            run.communicate(timeout=PATIENCE)


if __name__ == "__main__":
    unittest.main()
