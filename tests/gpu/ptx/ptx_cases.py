"""The PTX back end: a sample of the other groups' cases, and kernels from Triton."""

import dataclasses
import fnmatch
from collections.abc import Callable, Iterator
from functools import partial

import arrays_cases
import events_cases
import hash_cases
import host_cases
import memory_cases

import cases as common
import checks
from harness import require
from trial import Case, Trial

PTX = "--backend ptx"
SAMPLE = """code/*+heavy code/guard code/partial_warps code/divergent_exits code/callee_exit
    launch/captured_graph launch/threads launch/device_reset
    load/static_runtime load/ptx_runtime load/*+module.ptx load/library_*+*.fatbin
    load/module_fat_binary+* load/static_runtime+eager
    probe/several probe/filter probe/arguments probe/registers probe/end_thread
    arrays/per_thread+box+999 arrays/host hash/* host/launchlat
    events/prints events/threads events/divergent_exits events/setmaxnreg
    memory/divergent_exits memory/last_stores memory/callee_exit memory/local_memory
    memory/all_registers memory/setmaxnreg memory/cooperative memory/clusters+heavy"""


def through_ptx(check: Callable[[Trial], None], trial: Trial) -> None:
    check(trial)
    backends = {kernel["backend"] for kernel in trial.report().kernels if kernel["probed"]}
    require(backends == {"ptx"}, f"probed with {backends}")


def lacks_ptx(trial: Trial) -> None:
    trial.traced_unchanged()
    reasons = trial.report().unprobed()
    require(reasons and all("without the PTX" in reason for reason in reasons), f"{reasons}")
    trial.report().require_globals({"entered": 0})


def own_cases() -> Iterator[Case]:
    triton = "triton-kernels"
    yield Case("triton", triton, f"{common.BY_KERNEL} -k triton_*", checks.each_kernel)
    yield Case("triton+heavy", triton, f"{common.HEAVY} -k triton_*", checks.heavy_totals)
    unharmed = partial(memory_cases.unharmed, "accesses")
    yield Case("triton+accesses", triton, "accesses.bpf.o -k triton_*", unharmed)
    # The device runtime's own kernels are in another input of the link.
    options = f"{common.HEAVY} -k parent -k child"
    yield Case("dynamic_parallelism", "runtime-nested nested", options, checks.heavy_totals)
    command = "driver module_data lookup carrying.cubin"
    yield Case("carrying_cubin", command, common.BY_KERNEL, checks.each_kernel)


def sampled_cases() -> Iterator[Case]:
    groups = [common.code_cases, common.launch_cases, common.load_cases, common.probe_cases]
    groups += [folder.cases for folder in (arrays_cases, events_cases, hash_cases)]
    for group in (*groups, host_cases.cases, memory_cases.cases):
        for case in group():
            sampled = any(fnmatch.fnmatchcase(case.name, glob) for glob in SAMPLE.split())
            if sampled and "dynamic_parallelism" not in case.name:
                yield case


def cases() -> Iterator[Case]:
    for case in (*own_cases(), *sampled_cases()):
        yield dataclasses.replace(
            case,
            name=f"ptx/{case.name}",
            options=f"{case.options} {PTX}",
            check=partial(through_ptx, case.check),
        )
    yield Case("ptx/no_ptx", "driver module_data lookup module.cubin", f"count {PTX}", lacks_ptx)
