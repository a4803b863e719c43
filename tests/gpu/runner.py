"""Runs CUDA programs with and without warpbee, and checks exact counts and unchanged results."""

import argparse
import fnmatch
import os
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cases import all_cases
from harness import SKIPPED, CheckError, add_build_option, hopper_name
from trial import Case, PlainRuns, SkipError, Trial


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/gpu/run", description=__doc__)
    add = parser.add_argument
    add("globs", nargs="*", default=["*"], metavar="GLOB", help="the cases to run (default: all)")
    add_build_option(parser)
    add("--list", action="store_true", help="print the cases' names")
    add("--jobs", type=int, default=min(os.cpu_count() or 1, 12), help="cases at once")
    add("--timeout", type=float, default=60, help="seconds that one process may take")
    add("--log", type=Path, default=Path(os.devnull), help="gets the failed cases' whole output")
    options = parser.parse_args()
    options.cases = [
        case
        for case in all_cases()
        if any(fnmatch.fnmatchcase(case.name, glob) for glob in options.globs)
    ]
    if not options.cases:
        parser.error("no case matches; see --list")
    return options


def judge(trial: Trial) -> tuple[str, str]:
    """The verdict, and why."""
    try:
        trial.case.check(trial)
    except SkipError as reason:
        return "skip", f": {reason}"
    except CheckError as error:
        return "FAIL", f": {error}"
    except Exception as error:  # a malformed report fails its own case only
        return "FAIL", f": {error!r}"
    return "ok", ""


def run_cases(options: argparse.Namespace, scratch: Path) -> Counter[str]:
    plain_runs = PlainRuns()

    def run_case(case: Case) -> str:
        report = scratch / f"{case.name.replace('/', '-')}.json"
        trial = Trial(case, options.build, options.timeout, report, plain_runs)
        verdict, why = judge(trial)
        print(f"{verdict:4} {case.name}{why}\n", end="", flush=True)
        if verdict == "FAIL":
            with options.log.open("a") as log:
                log.write(f"== {case.name}{why}\n{trial.transcript()}\n")
        return verdict

    options.log.write_text("")
    options.cases.sort(key=lambda case: case.alone)
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(run_case, (case for case in options.cases if not case.alone)))
    verdicts += [run_case(case) for case in options.cases if case.alone]
    if "FAIL" in verdicts:
        results = zip(options.cases, verdicts, strict=True)
        print("failed:", *(case.name for case, verdict in results if verdict == "FAIL"))
    return Counter(verdicts)


def main() -> int:
    options = parse_options()
    if options.list:
        print(*(case.name for case in options.cases), sep="\n")
        return 0
    gpu = hopper_name()
    if gpu is None or not options.build.gpu_file("runtime").exists():
        lack = "a build made with nvcc and clang" if gpu else "a Hopper (sm_90) GPU and its driver"
        print(f"skipped: {len(options.cases)} cases need {lack}")
        return SKIPPED
    began = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="warpbee-gpu-") as scratch:
        verdicts = run_cases(options, Path(scratch))
    print(f"{gpu}, {time.monotonic() - began:.0f} s, {verdicts['skip']} skipped")
    print(f"{verdicts['ok']} passed, {verdicts['FAIL']} failed")
    return 1 if verdicts["FAIL"] else 0
