"""Windows, pauses and NVTX ranges under warpbee run, on the stand-in."""

import json
import os
import random
import re
import sys
import unittest
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "cli"))
sys.path.append(str(Path(__file__).parents[1] / "gpu/window"))
sys.path.append(str(Path(__file__).parents[2] / "scripts/lib"))
from command_case import BUILD, WARPBEE, CommandCase, Result
from plays import (
    PAUSES,
    RANGES,
    RULES,
    Play,
    check_play,
    check_ranges,
    probed_serials,
    ranges_by_serial,
)

PLAYER = BUILD / "gpu/window_player"
SERIALS, IN_RANGES = BUILD / "gpu/window_serials.bpf.o", BUILD / "gpu/window_ranges.bpf.o"
WARPS, MAX_GATE_STEPS = 4, 60


class Played(CommandCase):
    def setUp(self) -> None:
        super().setUp()
        self.environment |= {"LD_LIBRARY_PATH": os.environ["STANDIN_DIR"]}

    def play(self, probe: Path | str, options: str, script: str) -> Result:
        journal = self.folder / "journal"
        journal.write_text("")
        self.environment["STANDIN_JOURNAL"] = str(journal)
        command = ["--json", "r.json", "--", PLAYER, *script.split()]
        result = self.warpbee("run", probe, *options.split(), *command)
        self.report = json.loads((self.folder / "r.json").read_text())
        self.markers = journal.read_text().count("run warpbee_mark")
        return result

    def preload(self, library: str) -> None:
        self.environment["LD_PRELOAD"] = str(BUILD / f"gpu/lib{library}.so")
        self.environment["ASAN_OPTIONS"] = "verify_asan_link_order=0"

    def check(self, plays: list[Play], more_options: str = "") -> None:
        for play in plays:
            with self.subTest(play.name):
                self.play(SERIALS, f"{play.options} {more_options}", play.script)
                check_play(play, self.report)


class Rules(Played):
    def test_plays(self) -> None:
        self.check(RULES)

    def test_through_ptx(self) -> None:
        self.check([play for play in RULES if play.name == "sample_graphs"], "--backend ptx")

    def test_large_probes_pass_an_open_gate_and_stop_at_a_shut_one(self) -> None:
        for name in ("heavy", "heavy_sites"):
            probe = Path(__file__).parents[1] / f"gpu/probes/{name}.bpf.c"
            self.play(probe, "", "a0 b0")
            ungated = self.report["globals"]
            self.play(probe, "--sample 2", "a0*2 b0*2")
            self.assertTrue(any(ungated.values()))
            self.assertEqual(self.report["globals"], ungated)

    def test_launches_that_are_left_out_need_few_markers(self) -> None:
        self.play("count", "--skip 10 --sample 100", "a1*210")
        self.assertEqual(self.markers, 4)
        self.assertEqual(self.report["globals"], {"entered": 200, "left": 200})

    def test_other_host_probes_follow_the_window(self) -> None:
        self.play(SERIALS, "--skip 1 --launches 1", "copy a0 copy a0 copy a0 copy*5")
        self.assertEqual(self.report["globals"]["copies"], 2)

    def test_host_probes_alone(self) -> None:
        for section in ("host/launch/*", "uprobe/libcuda.so.1:cuLaunchKernel"):
            probe = self.probe("__sync_fetch_and_add(&total, 1);", section=section)
            self.play(probe, "--sample 2", "a0*4 pause a0*4")
            self.assertEqual(self.report["globals"], {"total": 2})
            self.assertEqual(self.report["launches"], {"total": 8, "probed": 2})

    def test_the_text_counts_launches_only_if_some_may_be_left_out(self) -> None:
        self.assertIn("probed 0 of 2 launches\n", self.play("count", "--skip 9", "a0*2").stderr)
        self.assertIn("probed 1 of 2 launches\n", self.play("count", "", "a0 pause a0").stderr)
        self.assertNotIn("launches", self.play("count", "", "a0*2").stderr)

    def test_a_profiler_that_never_starts_is_named(self) -> None:
        self.assertIn(
            "not called cudaProfilerStart", self.play("count", "--cuda-profiler", "a0").stderr
        )

    def test_bad_numbers(self) -> None:
        for option, value in (
            ("--sample", "0"),
            ("--launches", "0"),
            ("--skip", "-1"),
            ("--skip", "1e3"),
            ("--sample", "9" * 30),
        ):
            self.assert_refused(["run", "count", option, value, "--", "true"], 125, option)


class Pauses(Played):
    def test_plays(self) -> None:
        self.check(PAUSES)

    def test_kernels_that_run_at_once(self) -> None:
        self.environment["STANDIN_EAGER"] = "1"
        self.check([play for play in PAUSES if play.serials is None])

    def test_a_paused_launch_has_no_marker(self) -> None:
        self.play(IN_RANGES, "", "a0 g0 sync")
        running = self.markers
        self.play(IN_RANGES, "", "a0 g0 sync pause a0*5 g0*5")
        self.assertEqual(self.markers, running)

    def test_a_module_that_waits_in_another_stream_is_late_and_says_so(self) -> None:
        script = "a1 c2 sync hold1 a1 pause a2 release sync a2 c2"
        self.assertIn("1 launch ran as before", self.play(SERIALS, "", script).stderr)
        self.assertEqual(sorted(probed_serials(self.report)), [1, 2, 3, 4])

    def test_other_work_that_never_ends_does_not_keep_a_module_on(self) -> None:
        self.play(SERIALS, "--paused", "resume a1 a2 hold3 pause a1 a2 a1 release")
        self.assertEqual(sorted(probed_serials(self.report)), [1, 2, 3])

    def test_random_plays_are_counted_exactly(self) -> None:
        words = [kernel + stream for kernel in "abc" for stream in "1123"]
        words += ["pause", "resume", "pause", "resume", "hold1", "hold2", "release", "release sync"]
        for seed in range(12):
            chosen = random.Random(seed).choices(words, k=40)
            script = f"a1 b1 c1 {' '.join(chosen)} release"
            self.check([Play(script, "--sample 2" * (seed % 3 == 0), script, None)])

    def test_a_resume_that_is_taken_back(self) -> None:
        script = "a1 sync hold1 a1 resume a1 a2 release sync a2"
        self.play(SERIALS, "--paused", script)
        self.assertEqual(sorted(probed_serials(self.report)), [5])
        self.assertEqual(self.report["launches"], {"total": 5, "probed": 1})

    def test_a_replay_leaves_a_module_alone_that_is_being_unloaded(self) -> None:
        self.preload("window_neighbour")
        self.play(SERIALS, "", "g1 h1 sync pause unload sync resume g1")
        self.assertEqual(probed_serials(self.report), {0: 5})
        self.assertEqual(self.report["launches"], {"total": 4, "probed": 3})

    def test_an_old_driver_pauses_one_stream_and_explains_two(self) -> None:
        self.environment["LD_LIBRARY_PATH"] += "/old"
        self.check([play for play in PAUSES if play.name == "queued"])
        self.assertIn("before driver 555", self.play("count", "", "a1 a2 pause a1").stderr)

    def test_copies_are_not_seen(self) -> None:
        self.play(SERIALS, "", "copy pause copy*3 resume copy")
        self.assertEqual(self.report["globals"]["copies"], 2)

    def test_what_the_commands_say(self) -> None:
        said = self.play("count", "", "resume a0 pause a0 pause resume").stdout
        self.assertRegex(
            said,
            r"trace \d+ is not paused; probed 0 of 0 launches so far\n"
            r"trace \d+ paused; probed 1 of 1 launch so far\n"
            r"trace \d+ is paused already; probed 1 of 2 launches so far\n"
            r"trace \d+ resumed;",
        )

    def test_a_race_check_is_refused(self) -> None:
        result = self.warpbee("race", "--", "sh", "-c", '"$0" pause $PPID', WARPBEE, status=1)
        self.assertIn("is warpbee race, which must see every launch", result.stderr)

    def test_bad_requests(self) -> None:
        self.assert_refused(["pause", "-p", str(os.getpid())], 1, "not in a running trace")
        self.assert_refused(["resume", "-p", "x"], 2, "not a process id")
        self.assert_refused(["pause", "1", "2"], 2, "usage")


class Twins(Played):
    def setUp(self) -> None:
        super().setUp()
        self.environment["STANDIN_STEPS"] = "1"

    def steps(self, probe: Path | str, options: str, script: str) -> list[int]:
        """The instructions that each warp took, for each launch."""
        self.play(probe, options, script)
        journal = (self.folder / "journal").read_text()
        return [int(steps) // WARPS for steps in re.findall(r"steps (\d+) first", journal)]

    def test_plays_without_them(self) -> None:
        self.environment["WARPBEE_SITES"] = "single"
        self.check(RULES + PAUSES)

    def test_a_launch_that_is_left_out_pays_for_no_site(self) -> None:
        [plain] = self.steps("count", "-k second", "a0")
        probed, paused, resumed = self.steps(SERIALS, "", "a0 sync pause a0 sync resume a0")
        self.assertEqual((paused, resumed), (plain + 5, probed))
        sampled = self.steps(SERIALS, "--sample 2", "a0*3")
        self.assertGreater(min(sampled[0], sampled[2]), probed)
        self.assertLess(sampled[1], plain + MAX_GATE_STEPS)

    def test_split_sends_half_of_the_warps_there(self) -> None:
        self.environment["WARPBEE_SITES"] = "split"
        self.play(SERIALS, "", "a0")
        seen = self.report["maps"]["on_gpu"][0]["value"]
        self.assertEqual([seen["entered"], seen["left"]], [WARPS // 2 * 32] * 2)

    def test_without_them_it_pays_for_each(self) -> None:
        [with_twin] = self.steps(SERIALS, "--paused", "a0")
        self.environment["WARPBEE_SITES"] = "single"
        self.assertGreater(self.steps(SERIALS, "--paused", "a0")[0], with_twin + 10)


class Ranges(Played):
    def names(self, script: str) -> list[str | None]:
        self.play(IN_RANGES, "", script)
        return [name for _, name in sorted(ranges_by_serial(self.report, "gpu").items())]

    def test_every_form(self) -> None:
        plain = self.call(PLAYER, *RANGES.script.split()).stdout
        for backend in ("sass", "ptx"):
            self.assertEqual(
                self.play(IN_RANGES, f"--backend {backend}", RANGES.script).stdout, plain
            )
            check_ranges(self.report)

    def test_the_users_tool_gets_the_same_calls(self) -> None:
        self.environment["NVTX_INJECTION64_PATH"] = str(BUILD / "gpu/libother_tool.so")
        plain = self.call(PLAYER, *RANGES.script.split()).stdout
        self.assertIn("tool push 1 1", plain)
        self.assertEqual(self.play(IN_RANGES, "", RANGES.script).stdout, plain)
        check_ranges(self.report)

    def test_so_does_one_that_is_linked_in(self) -> None:
        self.preload("other_tool")
        self.assertIn("tool push x\nnvtx 0\n", self.play(IN_RANGES, "", "push=x a0").stdout)
        self.assertEqual(ranges_by_serial(self.report, "gpu"), {1: "x"})

    def test_a_tool_that_comes_late_gets_no_call_of_earlier_libraries(self) -> None:
        self.preload("window_neighbour")
        script = f"in=one a0 late={BUILD}/gpu/libother_tool.so in=two a0"
        plain = self.call(PLAYER, *script.split()).stdout
        self.assertIn("tool push late", plain)
        result = self.play(IN_RANGES, "", script)
        self.assertEqual(result.stdout, plain)
        self.assertIn("some NVTX ranges are not seen", result.stderr)
        self.assertEqual(ranges_by_serial(self.report, "gpu"), {1: "lib:one", 2: "lib:two"})

    def test_only_a_probe_that_asks_changes_the_environment(self) -> None:
        for probe, wanted in ((SERIALS, False), (IN_RANGES, True)):
            self.assertEqual("NVTX" in self.warpbee("run", probe, "--", "env").stdout, wanted)

    def test_limits(self) -> None:
        deep = "pop push=low*64 push=high*9 a0 pop*72 a0 pop*2 a0"
        self.assertEqual(self.names(deep), ["low", "low", None])
        self.assertEqual(self.names(f"push={'x' * 999} a0 push= a0"), ["x" * 255, "(unnamed)"])

    def test_names_stay_text(self) -> None:
        script = ['push=\x1b[2J"é', "a0"]
        text = self.warpbee("run", IN_RANGES, "--", PLAYER, *script).stderr
        self.assertIn("\\x1b[2J", text)
        self.assertNotIn("\x1b", text)
        self.assertEqual(self.names(" ".join(script)), ['\x1b[2J"é'])

    def test_a_program_without_ranges_is_named(self) -> None:
        self.assertIn("no NVTX range was seen", self.play(IN_RANGES, "", "a0").stderr)

    def test_merged_runs_match_ranges_by_name_and_add_launches(self) -> None:
        for name, script in (("one", "push=x a0 push=y a0 a0"), ("two", "push=y a0*2 push=z a0")):
            self.play(IN_RANGES, "--skip 1", script)
            (self.folder / "r.json").rename(self.folder / name)
        merged = json.loads(self.warpbee("merge", "one", "two", "--json", "-").stdout)
        self.assertEqual(merged["launches"], {"total": 6, "probed": 4})
        found = {
            (row["key"]["serial"], merged["ranges"][row["key"]["range"] - 1]): row["value"]
            for row in merged["maps"]["gpu_ranges"]
        }
        self.assertEqual(found, {(2, "y"): 200, (3, "y"): 100, (3, "z"): 100})

    def test_with_a_window(self) -> None:
        self.play(IN_RANGES, "--sample 2", "push=one a0*2 push=two a1*2")
        self.assertEqual(ranges_by_serial(self.report, "gpu"), {1: "one", 3: "two"})


if __name__ == "__main__":
    unittest.main()
