"""What a user is told about a script that is wrong, or past a limit."""

import unittest
from collections.abc import Callable

from script_case import ScriptCase

# The script with a ` before the place of the caret, part of the message, and part of the advice.
MISTAKES = [
    ("`", "expected a probe", "looks like"),
    ("`exti:* { }", "unknown probe 'exti'", "'exit'?"),
    ("`tracepoint:a:b { }", "unknown probe", "entry, exit, mem"),
    ("insn:`barier.after:* { }", "unknown probe", "'barrier.after'?"),
    ("entry:f<int, `4> { }", "expected a probe", "double quotes"),
    ("memcpy:`f { }", "no kernel", "memcpy alone"),
    ("interval:`s:0 { }", "not an interval", "interval:s:1"),
    ("interval:`us:10 { }", "too short", "interval:ms:1"),
    ("uprobe:`/lib/libc.so:malloc { }", "malloc", "cuMemAlloc"),
    ("config = { `max_keys = 1 }", "expected 'max_map_keys'", "config ="),
    ("exit { @ = hist(`elapsd); }", "unknown name", "'elapsed'?"),
    ("exit { @ = `cuont(); }", "unknown function", "'count'?"),
    ('exit { `pirntf("a"); }', "statement", "'printf'?"),
    ("exit { @[`comm]++; }", "unknown name", "kernel"),
    ("exit { @ = `args.n; }", "unknown name", "write arg0"),
    ("exit { @ = `count() + 1; }", "all that is assigned", "@name = count()"),
    ("exit { `sum(1); }", "needs a map", "@name = sum(VALUE)"),
    ("exit { @ = `sum(); }", "takes 1 argument, not 0", "missing"),
    ("exit { @ = sum(`size); }", "has no 'size'", "use it in mem"),
    ("atomic.after { @ = `address; }", "has no 'address'", "use it in mem"),
    ("END { @ = `arg0; }", "has no 'arg0'", "arg63"),
    ("exit { @ = `arg64; }", "has no 'arg64'", "arg63"),
    ("mem /space == `globl/ { }", "unknown name", "'global'?"),
    ('mem /space == `"far"/ { }', "unknown name", "global, shared, local"),
    ("mem /space `= global/ { }", "assignment", "=="),
    ("mem /space `== read/ { }", "memory space cannot be compared", "one type"),
    ("mem /size > 4 `{ }", "expected '/'", "two slashes"),
    ('mem /kernel `== "f"/ { }', "cannot be compared", "glob"),
    ("mem /`line == 3/ { }", "source line", "as a key"),
    ("mem { @a[line]++; @b = @a[`line]; }", "cannot be looked up", "site"),
    ("exit { @ = `kernel + 1; }", "a kernel, not a number", "(int64)"),
    ("exit { @a++` @b++ }", "expected ';'", "end each"),
    ("exit { @a++;`", "the end of the script", "close each"),
    ("exit { @a++; `@a = count(); }", "holds plain values since line 1", "another map"),
    ("exit { @a[1]++; `@a[1, 2]++; }", "1 key on line 1, but 2", "same keys"),
    ("exit { @a[kernel]++; @a[`1]++; }", "this key of @a is a kernel", "one type"),
    ("exit { @h = hist(1); @b = `@h; }", "histogram", "count()"),
    ("exit { @total++; @b = `@totl; }", "nothing is ever put", "'@total'?"),
    ("exit { $total = 1; @b = `$totl; }", "has no value", "'$total'?"),
    ("exit { $i = 1; @b = `$p; }", "has no value", "assign it first"),
    ("exit { @a++; } END { for ($k : `@a) { } }", "cannot run over a map", "print(@map)"),
    ('exit { $a = 1; $a = `"x"; }', "a string, but $a is a number", "one type"),
    ("exit { @ = lhist(1, 0, 100000, `1); }", "1000 buckets", "step of 100"),
    ("exit { @ = lhist(1, 0, `tid, 1); }", "not a constant", "MIN, MAX"),
    ("exit { @ = lhist(1, 5, `5, 1); }", "above the minimum", "MIN, MAX"),
    ("exit { @ = lhist(1, 0, 9, 1); @ = `lhist(1, 0, 9, 3); }", "other buckets", "same"),
    ('exit { printf("%s", `tid); }', "cannot print a number", "%d"),
    ('exit { printf(`"%f", 1); }', "'%f'", "%d %i"),
    ('exit { printf(`"%n", 1); }', "'%n'", "%d %i"),
    ('exit { printf(`"%d %d", 1); }', "more than the 1 value", "add a value"),
    ('exit { printf("", `1); }', "no conversion", "add a %d"),
    ("exit { @++; `clear(@); }", "whole map", "BEGIN, END"),
    ("exit { for ($i `= 0; ; ) { } }", "expected ':'", "0..8"),
    ("exit { for ($i : 0..2) { `$i++; } }", "counts a loop's rounds", "while"),
    ("exit { `break; }", "not within a loop", "return"),
    ("exit { `exit(); }", "within the traced program", "interval"),
    ("exit { @ = tid / `0; }", "division by zero", "another number"),
    ("exit { @ = `1.5; }", "integers", "1500us"),
    ("exit { @ = `12ab; }", "not a number", "0x3e8"),
    ("exit { @ = `18446744073709551616; }", "64 bits", "largest"),
    ("exit { @ = `*arg0; }", "expected a value", "memory"),
    ("exit { @ = `$1; }", "a name must follow $", "no parameters"),
    ('exit { @ = `"a; }', "does not end", "close it"),
    ('exit { @ = "`\\q"; }', "unknown escape", "\\n"),
    ("exit { @ = `\u201ca\u201d; }", "stray byte", "plain double quotes"),
    ("`#include <a.h>", "stray '#'", "no preprocessor"),
    ("exit { } `/* }", "does not end", "*/"),
]


def repeat(pattern: str, count: int) -> str:
    return "".join(pattern.replace("N", str(i)) for i in range(count))


# For a size, a script of it; the largest size that works; part of the message past that.
LIMITS: list[tuple[Callable[[int], str], int, str]] = [
    (lambda n: f"END {{ @ = {'(' * n}1{')' * n}; }}", 98, "more than 100 deep"),
    (lambda n: f"END {{ @ = {'~' * n}1; }}", 98, "more than 100 deep"),
    (lambda n: f"exit {{ @ = sum(lane{' + lane' * n}); }}", 99, "more than 100 deep"),
    (lambda n: f"END {{ {'if (1) {' * n}{'}' * n} }}", 98, "more than 100 deep"),
    (lambda n: f"END {{ if (1) {{ }} {'else if (1) { }' * n} }}", 97, "more than 100 deep"),
    (lambda n: f"exit {{ {repeat('$vN = 1;', n)} }}", 32, "32 variables"),
    (lambda n: f"exit {{ {repeat('@vN++;', n)} }}", 59, "59 maps"),
    (lambda n: "exit { }" * n, 62, "62 probes"),
    (lambda n: f"exit {{ @[{'arg0,' * (n - 1)} arg0]++; }}", 8, "8 keys"),
    (lambda n: f'exit {{ printf("{"%d" * n}"{", 1" * n}); }}', 16, "17 arguments"),
    (lambda n: f"exit {{ @{'a' * n}++; }}", 60, "60 bytes"),
    (lambda n: f'exit {{ @ = "{"a" * n}"; }}', 1024, "1024 bytes"),
    (lambda n: "END {" + repeat('$s = "N";', n) + "}", 1023, "1024 different strings"),
    (lambda n: f"exit {{ $a = 1; {'$a++;' * n} }}", 10_664, "32000 instructions"),
    (lambda n: f"exit {{ $a = {'lane + (' * n}lane{')' * n}; }}", 63, "512 bytes"),
    (lambda n: "END { }".ljust(n), 256 << 10, "256 KiB"),
]


class Mistakes(ScriptCase):
    def refusal(self, script: str | bytes, status: int = 2) -> str:
        result = self.warpbee("verify", self.write("s.wb", script), status=status)
        return result.stderr + result.stdout

    def test_each_has_a_caret_and_advice(self) -> None:
        for marked, message, advice in MISTAKES:
            with self.subTest(marked):
                script, column = marked.replace("`", ""), marked.index("`")
                lines = self.refusal(script).splitlines()
                self.assertRegex(lines[0], rf"^s\.wb:1:{column + 1}: error: ")
                self.assertIn(message, lines[0])
                self.assertEqual(lines[1], f"    1 | {script}")
                self.assertRegex(lines[2], rf"^      \| {' ' * column}\^~*$")
                self.assertIn(advice, lines[3].removeprefix("  advice: "))

    def test_the_caret_lines_up_whatever_comes_before(self) -> None:
        script = '\ufeff#!warpbee\r\n/*\r\n*/ exit {\r\n\t@["\u00e9\x1b"]\t= oops; }'
        lines = self.refusal(script).splitlines()
        self.assertTrue(lines[0].startswith("s.wb:4:"), lines[0])
        self.assertEqual(lines[1].index("oops"), lines[2].index("^~~~"))
        lines = self.refusal(
            f"exit {{ {'@a++; ' * 500} @b = oops; {'@a++; ' * 500} }}"
        ).splitlines()
        self.assertEqual(lines[1].index("oops"), lines[2].index("^~~~"))
        self.assertLess(len(lines[1]), 140)

    def test_other_encodings_are_named(self) -> None:
        self.assertIn("UTF-16", self.refusal("exit { }".encode("utf-16")))
        self.assertIn("NUL", self.refusal("exit { }".encode("utf-16-le")))

    def test_limits(self) -> None:
        for make, largest, message in LIMITS:
            with self.subTest(message, script=make(2)):
                self.refusal(make(largest), status=0)
                self.assertIn(message, self.refusal(make(largest + 1)))
                self.assertIn("error", self.refusal(make(largest + 20_000)))

    def test_the_verifier_points_at_the_line_and_advises_in_the_script_language(self) -> None:
        text = self.refusal("exit {\n  @n++;\n  while (arg0) { }\n}", status=1)
        self.assertRegex(text, r"s\.wb:3: error: the loop may never end")
        self.assertIn("for ($i : 0..64)", text)
        self.refusal("exit { $n = arg0; for ($i : 0..64) { if ($i >= $n) { break; } } }", status=0)
        text = self.refusal("exit {\n  @n++; @last = tid;\n}", status=0)
        self.assertIn("    2 | @n++; @last = tid;\n      |       ^\n", text)
        self.assertIn("'if (leader)'", text)

    def test_the_compiler_adds_no_hazard_of_its_own(self) -> None:
        script = """
            exit { @a = hist(arg0 - tid); @b[kernel] = lhist(elapsed - lane, 0, 99, 7); }
            mem /leader/ { @c[line, range] = avg(sectors); @d[sm] = max(address); }
            exit /tid % 1000 == 0/ { printf("%d", tid); }"""
        self.warpbee("verify", "--strict", "-e", script)

    def test_a_mistake_runs_nothing(self) -> None:
        result = self.warpbee("run", "-e", "exit { oops }", "--", "echo", "ran", status=125)
        self.assertIn("-e:1:8: error", result.stderr)
        self.assertEqual(result.stdout, "")
        self.assert_refused(["verify", *["-e", "END { }"] * 17], 2, "at most 16")


if __name__ == "__main__":
    unittest.main()
