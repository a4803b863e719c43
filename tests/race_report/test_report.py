"""What the checker publishes reaches the text, the JSON and the exit status."""

import json
import unittest
from collections.abc import Iterator
from typing import Any

from command_case import WARPBEE
from race_case import HERE, RACE, RaceCase, marked


def shapes(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """The path and type of everything in a JSON value."""
    yield path, type(value).__name__
    if isinstance(value, dict):
        for key, member in value.items():
            yield from shapes(member, f"{path}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from shapes(item, f"{path}[]")


class Findings(RaceCase):
    def test_an_entry_describes_both_accesses_and_the_memory(self) -> None:
        (finding,) = self.tell("early_read")
        kernel, host = finding["accesses"]
        self.assertEqual((finding["severity"], finding["count"]), ("race", 3))
        self.assertEqual((finding["address"], finding["offset"]), ("0x10010", 16))
        self.assertEqual((kernel["file"], kernel["line"]), ("/src/app/scale.cu", 7))
        self.assertEqual(kernel["kernel"]["demangled"], "void app::scale<float>(float*)")
        self.assertEqual(kernel["kernel"]["block"], [1, 2, 3])
        self.assertEqual(kernel["kernel"]["thread"], [16, 0, 0])
        self.assertEqual(kernel["stream"], {"handle": "0xa0", "kind": "non_blocking"})
        self.assertEqual(kernel["enqueued_at"]["line"], marked("launch"))
        self.assertEqual((host["action"], host["access"]), ("host", "read"))
        self.assertEqual(
            [(frame["function"], frame["line"], frame["inlined"]) for frame in host["stack"][:2]],
            [("read_result", marked("read"), True), ("early_read", marked("caller"), False)],
        )
        self.assertEqual(host["file"], str(HERE.resolve() / "stories.c"))
        allocation = finding["allocation"]
        self.assertEqual((allocation["kind"], allocation["variable"]), ("managed", "results"))
        self.assertEqual(allocation["made_at"]["line"], marked("made"))
        for part in (
            "race 1: kernel write and host read, 3 times",
            "app::scale<float>(float*) at /src/app/scale.cu:7",
            "STG at offset 0x50, block (1,2,3), thread (16,0,0)",
            f"stories.c:{marked('read')} in read_result",
            "offset 16 in 4096 bytes of managed memory, the variable results",
            "Before the host's read, call cudaStreamSynchronize(0xa0)",
            "checked 3 launches of 1 kernel, 0 copies and memsets, and 3 host accesses",
        ):
            self.assertIn(part, self.text)
        self.assertTrue(self.text.endswith("warpbee: 1 race\n"))

    def test_the_advice_fits_the_pair(self) -> None:
        atomics, streams, nodes, freed, function = (f["advice"] for f in self.tell("every_shape"))
        self.assertIn("Thread 200 must also follow thread 100", atomics)
        self.assertIn("both need system scope", atomics)
        self.assertIn("cudaEventRecord(event, 0xa0) after the kernel", streams)
        self.assertIn("cudaStreamWaitEvent(cudaStreamLegacy, event) before the memset", streams)
        self.assertIn("does not order non-blocking streams", streams)
        self.assertIn("Make node 4 of the graph depend on node 2", nodes)
        self.assertIn("Move the free behind the copy", freed)
        self.assertIn("cudaStreamWaitEvent(0xb0, event) before the host function", function)

    def test_a_per_thread_stream_is_synchronised_by_its_own_thread(self) -> None:
        own, other = (f["advice"] for f in self.tell("per_thread"))
        self.assertNotIn("must be made in thread", own)
        self.assertIn("the call must be made in thread 100", other)

    def test_a_race_outranks_a_file_that_cannot_be_written(self) -> None:
        for story, status in (("early_read", 66), ("ordered", 125)):
            command = ("race", "--json", "/dev/full", "--", "./race_stories", story)
            self.assertIn("No space left", self.warpbee(*command, status=status).stderr)

    def test_a_kernels_headline_is_the_users_line_or_its_offset(self) -> None:
        atomics, lineless, nodes, *_ = (f["accesses"] for f in self.tell("every_shape"))
        self.assertEqual((atomics[0]["line"], atomics[0]["atomic"]), (8, "device"))
        self.assertEqual((lineless[0]["line"], lineless[0]["kernel"]["offset"]), (None, 0x70))
        self.assertEqual((nodes[1]["file"], nodes[1]["line"]), ("/src/app/helper.cuh", 3))
        self.assertEqual(self.text.count("build kernels with -lineinfo"), 1)
        self.assertIn("at offset 0x70 or another of its kind", self.text)

    def test_stacks_and_processes_merge_by_line_with_the_worse_severity(self) -> None:
        self.check("sh", "-c", "./race_stories unguaranteed & ./race_stories worsening; wait")
        (finding,) = self.report["findings"]
        self.assertEqual((finding["severity"], finding["count"]), ("race", 4))
        self.assertEqual(self.report["checked"]["processes"], 2)
        self.assertEqual(self.report["checked"]["transfers"], 4)

    def test_races_come_first(self) -> None:
        findings = self.tell("unguaranteed early_read")
        self.assertEqual([f["severity"] for f in findings], ["race", "unguaranteed"])

    def test_a_library_that_was_unloaded_keeps_its_names(self) -> None:
        (finding,) = self.tell("unloaded")
        self.assertEqual(
            [(access["function"], access["line"]) for access in finding["accesses"]],
            [(name, marked("plugin", "plugin.c")) for name in ("plugin_one", "plugin_two")],
        )

    def test_without_lines_the_stack_is_shown(self) -> None:
        self.call("objcopy", "--only-keep-debug", "race_stories", "stories.debug")
        self.call("objcopy", "--strip-debug", "--add-gnu-debuglink=stories.debug", "race_stories")
        self.assertEqual(self.tell("worsening")[0]["accesses"][1]["line"], marked("use"))
        with (self.folder / "stories.debug").open("ab") as another_build:
            another_build.write(b"\0")
        self.assertIsNone(self.tell("worsening early_read")[0]["accesses"][1]["line"])
        self.assertRegex(self.text, r"at race_stories\+0x\w+ in download\n +from race_stories\+")
        self.assertEqual(self.text.count("build the host's code with -g"), 1)

    def test_a_program_that_was_replaced_is_not_named_from_the_new_one(self) -> None:
        self.check("sh", "-c", "./race_stories early_read; cp libplugin_one.so race_stories")
        self.assertIsNone(self.report["findings"][0]["accesses"][1]["function"])
        self.assertIn("race_stories has changed since it was loaded", self.text)

    def test_the_programs_text_stays_text(self) -> None:
        (finding,) = self.tell("odd_text")
        odd = 'a"b\\c\n\x1b[31m\ufffd%s #'
        self.assertEqual(finding["allocation"]["variable"], odd)
        self.assertEqual(self.report["unchecked"], [{"what": odd, "count": 1}])
        self.assertNotIn("\x1b", self.text)

    def test_version_1_keeps_every_member(self) -> None:
        self.write("s", "[unused]\nkernel = other")
        self.tell("early_read every_shape unguaranteed gaps unprobed", "--suppressions", "s")
        sample = json.loads((HERE / "samples/report-1.json").read_text())
        self.assertEqual(self.report["version"], sample["version"])
        self.assertEqual(set(shapes(sample)) - set(shapes(self.report)), set())


class Verdicts(RaceCase):
    def assert_incomplete(self, cause: str) -> None:
        self.assertFalse(self.report["complete"])
        self.assertRegex(self.text, f"not checked: .*{cause}")
        self.assertNotIn("no races", self.text)

    def test_a_clean_run_says_so_and_keeps_the_commands_status(self) -> None:
        self.check("sh", "-c", "./race_stories busy ordered settled; exit 3", status=3)
        self.assertEqual((self.report["verdict"], self.report["command"]["status"]), ("clean", 3))
        self.assertRegex(self.text, r"never compared: .*__constant__.*\nwarpbee: no races\n\Z")

    def test_only_an_option_makes_the_lower_severity_fail(self) -> None:
        self.tell("unguaranteed", status=0)
        self.assertEqual(self.report["verdict"], "unguaranteed")
        self.assertIn("0 races, and 1 pair that relies on unguaranteed behaviour", self.text)
        self.tell("unguaranteed", "--fail-on", "unchecked", status=0)
        self.tell("unguaranteed", "--fail-on", "unguaranteed")

    def test_findings_outlive_a_crash(self) -> None:
        self.assertEqual(len(self.tell("busy early_read killed")), 1)
        self.assertEqual(self.report["command"]["signal"], 9)
        self.assert_incomplete("processes that died")

    def test_gaps_are_counted(self) -> None:
        self.tell("gaps", "--fail-on", "unchecked")
        self.assertEqual([line["count"] for line in self.report["unchecked"]], [8, 4])
        self.assertEqual(self.report["verdict"], "incomplete")

    def test_findings_past_the_limit_are_counted(self) -> None:
        (finding,) = self.tell("flood")
        self.assertEqual(finding["count"], 10_000)
        self.assert_incomplete(r"list of findings was full \(201\)")

    def test_whatever_went_unchecked_is_named(self) -> None:
        for stories, cause in (
            ("gaps", "launches of a kind"),
            ("unprobed", r"all accesses of old\(\): it is too old"),
            ("uncovered", "SUST accesses of void app::scale.*: it has no address"),
            ("busy settled_in_child", "processes that died"),
            ("endless_gaps", "more, which --json lists"),
        ):
            with self.subTest(stories):
                self.tell(stories, status=0)
                self.assert_incomplete(cause)
        self.assertIn("had no room", self.report["unchecked"][-1]["what"])
        self.tell("unprobed unprobed_launch", status=0)
        self.assertEqual(self.report["unchecked"], [{"what": "launches of old(), too", "count": 1}])
        self.check("true", status=0)
        self.assert_incomplete("no use of CUDA")

    def test_damaged_records_are_survived(self) -> None:
        self.assertEqual(len(self.tell("early_read scribbled")), 1)
        self.assert_incomplete("wrote over")
        for seed in range(20):
            self.environment["SEED"] = str(seed)
            self.assertGreaterEqual(len(self.tell("early_read every_shape gaps nonsense")), 6)


class Options(RaceCase):
    def test_options_reach_the_checker(self) -> None:
        command = ("./race_stories", "options")
        self.assertEqual(self.check(*command, status=0), f"{1 << 30} 200000 0 0 0\n")
        sizes = ("--history=3MiB", "--host-accesses=7", "--gpu-memory=64k")
        given = (*sizes, "--watch=all", "--managed=real", "--host-threads=trusted", "--backend=ptx")
        self.assertEqual(self.check(*command, options=given, status=0), f"{3 << 20} 7 1 1 1\n")

    def test_the_users_number_of_connections_stays(self) -> None:
        command = ("printenv", "CUDA_DEVICE_MAX_CONNECTIONS")
        self.environment.pop(command[1], None)
        self.assertEqual(self.check(*command, status=0), "32\n")
        self.environment[command[1]] = "2"
        self.assertEqual(self.check(*command, status=0), "2\n")

    def test_it_needs_no_compiler(self) -> None:
        self.program = WARPBEE
        self.environment |= {"PATH": "/nowhere", "WARPBEE_CLANG": "/nowhere/clang"}
        self.tell("early_read", status=RACE)

    def test_bad_options_are_refused_before_the_command_runs(self) -> None:
        self.write("s", "")
        for options, cause in (
            ("--watch some", "--watch takes reachable|all|none, not 'some'"),
            ("--managed=", "--managed takes pinned|real"),
            ("--host-accesses 0", "from 1 to"),
            ("--history 1.5G", "whole size"),
            ("--history -1", "whole size"),
            ("--history 99999999999999999999T", "from 1K to 1T"),
            ("--gpu-memory 1", "must be from 64K"),
            ("--fail-on all", "unguaranteed|unchecked"),
            ("--json missing/r.json", "missing/r.json"),
            ("--suppressions missing", "missing"),
            ("--suppressions s --json ./s", "would overwrite the suppressions"),
            ("--suppressions s --write-suppressions s", "would overwrite the suppressions"),
            ("--json a --write-suppressions a", "the same file"),
            ("count", "'count' is no option"),
        ):
            self.assert_refused(["race", *options.split(), "--", "echo", "ran"], 125, cause)
        self.assert_refused(["race", "echo"], 125, "no command after --")
        self.assert_refused(["race", "--", "./missing"], 127, "missing")


if __name__ == "__main__":
    unittest.main()
