"""The suppressions file: what it hides, what it refuses, and the entries that warpbee writes."""

import unittest

from race_case import HERE, RACE, RaceCase, marked

SAMPLE = HERE / "samples/suppressions-1.txt"
EVERYTHING = "early_read unguaranteed every_shape odd_text unloaded"


class Suppressions(RaceCase):
    def matches(self) -> dict[str, int]:
        return {entry["name"]: entry["findings"] for entry in self.report["suppressions"]}

    def test_version_1_is_read_however_it_was_saved(self) -> None:
        text = SAMPLE.read_text()
        for variant in (
            text,
            "\ufeff" + text.replace("\n", "\r\n"),
            text.replace("\n", "\r").rstrip(),
            text.replace(" ", "\xa0").replace("severity", "Severity").replace("host", "HOST"),
            text.replace("nodes]", "nodes #4] # a name").replace('"results"', "'results' # all"),
            text.replace(" = ", "=").replace("\n", " \n\t"),
        ):
            self.tell(
                "early_read unguaranteed every_shape", "--suppressions", self.write("s", variant)
            )
            self.assertEqual(list(self.matches().values()), [1, 1, 1])
            self.assertEqual([entry["line"] for entry in self.report["suppressions"]], [4, 20, 23])
            self.assertEqual((self.report["races"], self.report["suppressed"]), (4, 3))

    def test_conditions_hold_together_and_each_on_its_side(self) -> None:
        hiding = (
            "action = host\nother.action = kernel",
            "kernel = app::scale<float>",
            f"source = stories.c:{marked('launch')}\nother.source = *.c:{marked('caller')}",
            "source = /src/app/*",
            "function = read_result\nfunction = early_read",
        )
        sparing = (
            "action = host\nkernel = *",
            "kernel = *\nother.kernel = *",
            "kernel = scale",
            "source = cale.cu",
            "source = scale.cu:70",
            "severity = unguaranteed",
            "allocation.function = read_result",
            "allocation.variable = result",
            "library = libc",
        )
        entries = "".join(f"[{i}]\n{body}\n" for i, body in enumerate(hiding + sparing))
        self.tell("early_read", "--suppressions", self.write("s", entries), status=0)
        self.assertEqual(list(self.matches().values()), [1] * len(hiding) + [0] * len(sparing))
        self.assertEqual(self.text.count("unused suppression: s:"), len(sparing))
        self.assertTrue(self.text.endswith("no races, apart from 1 suppressed\n"))

    def test_a_stack_that_is_not_named_keeps_its_entry(self) -> None:
        self.write("s", "[one caller]\nfunction = worsening")
        (left,) = self.tell("worsening unguaranteed", "--suppressions", "s", status=0)
        self.assertEqual((left["severity"], left["count"]), ("unguaranteed", 1))

    def test_written_entries_hide_their_findings_and_no_others(self) -> None:
        for strip in ((), ("--strip-debug",), ("--strip-all",)):
            self.call("objcopy", *strip, "race_stories")
            count = len(self.tell(EVERYTHING, "--write-suppressions", "all"))
            self.assertEqual(self.tell(EVERYTHING, "--suppressions", "all", status=0), [])
            self.assertEqual(len(self.report["suppressions"]), count)
            self.assertNotIn("unused", self.text)
            self.tell("early_read", "--write-suppressions", "first")
            self.tell(EVERYTHING, "--suppressions", "first", "--write-suppressions", "rest")
            self.tell(EVERYTHING, "--suppressions", "first", "--suppressions", "rest", status=0)
            if not strip:
                self.assertEqual([e["findings"] for e in self.report["suppressions"]], [1] * count)

    def test_an_entry_for_the_lower_severity_does_not_hide_a_race(self) -> None:
        self.tell("unguaranteed", "--write-suppressions", "s", status=0)
        self.tell("worsening", "--suppressions", "s", status=RACE)

    def test_errors_give_the_line_and_the_cause(self) -> None:
        entry = "[a]\nkernel = k\n"
        for text, cause in (
            ("\nversion = 2", "s:2: version 2 needs a newer warpbee"),
            ("version = one", "s:1: the version is a whole number"),
            ("kernel = k", "s:1: 'kernel' must follow an entry's [name]"),
            ("[a]\n\n[b]\nkernel = k", "s:1: [a] has no conditions"),
            (entry + "[b]", "s:3: [b] has no conditions"),
            ("[a\n", "s:1: an entry's [name] must end"),
            ("[ ]\n", "s:1: the entry needs a name"),
            (entry + "fun = f", "s:3: unknown key 'fun'"),
            (entry + "race:f", "s:3: expected [name] or key = value, not 'race:f'"),
            (entry + "source = # later", "s:3: 'source' needs a value"),
            (entry + 'source = "a.cu', "s:3: a value that starts with a quote"),
            (entry + "severity = low", "s:3: the severity is race or unguaranteed"),
            (entry + "action = read", "s:3: the action is host,"),
            (entry + "kernel = k\n" * 16, "s:18: an entry may have at most 16"),
            (entry * 1001, "s:2001: there may be at most 1000 entries"),
            (entry + "source = " + "x" * 5000, "s:3: a line may have at most 4096"),
            (entry.encode("utf-16"), "save it as UTF-8"),
            ("#\n" * 600_000, "1048576"),
        ):
            self.write("s", text)
            self.assert_refused(["race", "--suppressions", "s", "--", "echo", "ran"], 125, cause)


if __name__ == "__main__":
    unittest.main()
