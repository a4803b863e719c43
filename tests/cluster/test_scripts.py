"""Scripts and --trace in jobs of several ranks."""

import unittest
from pathlib import Path

from cluster_case import ClusterCase
from command_case import WARPBEE

PRINTS = 'entry /tid == 0/ { @n = count(); printf("%d wide", threads); }'
TWO_RANKS = "export WORLD_SIZE=2; RANK=0 rank add_one:3; RANK=1 rank add_two:2"


class Scripts(ClusterCase):
    def text_of(self, script: str, *probes: str | Path) -> str:
        return self.warpbee("run", *probes, "--", "sh", "-c", script).stderr

    def test_printed_lines_are_merged(self) -> None:
        files = [self.trace_rank(n, f"add_one:{n + 3}", "-e", PRINTS) for n in range(2)]
        self.warpbee("merge", *files, "--json", "once.json")
        merged = self.merge("once.json")
        self.assertEqual(merged["globals"], {"@n": 2})
        self.assertEqual(merged["events"]["printf"]["first"], ["3 wide", "4 wide"])

    def test_len_counts_lines_and_not_their_sites(self) -> None:
        script = """mem { @a[line]++; @b[kernel, line] = hist(1); @c[line, 1]++; @d[site]++; }
            END { printf("%d %d %d %d;", len(@a), len(@b), len(@c), len(@d)); }"""
        self.assertIn("2 2 2 4;", self.text_of("rank add_one:4 add_two:1", "-e", script))

    def test_json_says_which_totals_were_cleared(self) -> None:
        script = """entry { @a[kernel]++; @b++; @kept++; } entry /threads > 9/ { @empty[1]++; }
            END { clear(@a); zero(@b); clear(@empty); print(@kept); }"""
        notes = [f"the totals of {name} lack what the script cleared" for name in ("@a", "@b")]
        files = [self.trace_rank(n, "add_one:3", "-e", script) for n in range(2)]
        self.assertEqual(self.merge(*files)["notes"], notes)
        self.assertNotIn("cleared", self.text_of("rank add_one:3", "-e", script))

    def test_only_some_ranks_need_write_a_trace(self) -> None:
        traced = self.trace_rank(0, "add_one:3", "count", "--trace", "t-%r.pftrace")
        merged = self.merge(traced, self.trace_rank(1, "add_one:4", "count"))
        self.assertEqual(merged["globals"], {"entered": 7, "left": 7})
        self.assertEqual(merged["events"], {})

    def test_a_dump_has_the_rings_that_the_report_has(self) -> None:
        dump = f"rank add_one:3; '{WARPBEE}' map dump --json -p $PPID >dump.json"
        report, _ = self.job(dump, "-e", PRINTS, "--trace", "t.pftrace")
        self.assertEqual(list(self.read("dump.json")["events"]), list(report["events"]))

    def test_merged_tables_read_as_a_runs_do(self) -> None:
        script = "entry { @last = kernel; @ids[lane, block] = tid; }"
        text = self.text_of("rank add_one:2", "-e", script)
        self.assertIn("@last = add_one\n", text)
        merged = self.warpbee("merge", self.trace_rank(0, "add_one:2", "-e", script)).stdout
        self.assertEqual(merged, text.split("warpbee: ")[0])

    def test_ranks_of_two_scripts_with_one_name(self) -> None:
        probes = [self.write(f"{name}.wb", "entry { @n = count(); }") for name in "ab"]
        self.assertIn(
            "b:@n = 5\n\nby rank:\n  rank  host", text := self.text_of(TWO_RANKS, *probes)
        )
        self.assertIn("GPU  a:@n  b:@n\n", text)

    def test_a_note_calls_a_scripts_global_a_map(self) -> None:
        text = self.text_of(TWO_RANKS, "-e", "entry { @width = threads; }")
        self.assertIn("stored different values in map '@width'", text)


if __name__ == "__main__":
    unittest.main()
