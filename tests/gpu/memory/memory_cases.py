"""Probes at memory accesses: exact on known kernels, and harmless on every shape of code."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from harness import Report, require
from trial import Case, Trial, values

GLOBAL_READS, SHARED_WRITES, STACK = "1:1:", "2:2:", "3:"
# Calls use the stack, and with -G kernels read their arguments through global addresses.
COMPILERS_OWN = {"rdc": (STACK,), "debug": (STACK, GLOBAL_READS)}
KNOWN = "-k making_*"
HEAVY = "heavy_sites.bpf.o"
SHAPES = """divergent_exits last_stores callee_exit recursion local_memory indirect_branches
    device_printf all_registers setmaxnreg clusters cooperative"""


def entries_of(report: Report) -> Counter[str]:
    """The probe's ledgers, in the program's form: KERNEL:SPACE:ACCESS:FIELD."""
    found: Counter[str] = Counter()
    for row in report.data["maps"]["ledgers"]:
        for space, accesses in enumerate(row["value"]["of"]):
            for access, sums in enumerate(accesses):
                for field, total in sums.items():
                    found[f"{row['kernel']}:{space}:{access}:{field}"] = total
    return found


def over_all_kernels(entries: Counter[str], left_out: tuple[str, ...]) -> Counter[str]:
    """With -G or -rdc, a callee does not know its kernel."""
    totals: Counter[str] = Counter()
    for name, total in entries.items():
        row = name.partition(":")[2]
        if not row.startswith(left_out):
            totals[row] = (totals[row] + total) % 2**64
    return totals


def require_making_kernels_probed(report: Report) -> None:
    refused = [kernel for kernel in report.kernels if kernel["matched"] and not kernel["probed"]]
    require(report.complete and not refused, f"incomplete, or not probed: {refused}")
    require(not report.globals.get("miscomputed"), "the heavy probe miscomputed")


def exact(trial: Trial, left_out: tuple[str, ...] = ()) -> None:
    expected, report = values(trial.traced_unchanged().stdout, "expect"), trial.report()
    require_making_kernels_probed(report)
    found = entries_of(report)
    if left_out:
        expected, found = over_all_kernels(expected, left_out), over_all_kernels(found, left_out)
    names = sorted(name for name in expected | found if expected[name] != found[name])
    wrong = [f"{name} is {found[name]}, not {expected[name]}" for name in names]
    require(expected and not wrong, "; ".join(wrong))
    require(report.globals["bulk_copies"] and not report.globals["unknown"], f"{report.globals}")


def filtered(trial: Trial) -> None:
    expected = values(trial.traced_unchanged().stdout, "expect")
    require_making_kernels_probed(trial.report())
    trial.report().require_globals(
        {"wide_bytes": expected[f"making_matrices:{SHARED_WRITES}bytes"]}
    )


def as_predicted(trial: Trial) -> None:
    expected = values(trial.traced_unchanged().stdout, "expect")
    require_making_kernels_probed(trial.report())
    trial.report().require_globals(dict(expected))


def unharmed(counter: str, trial: Trial) -> None:
    trial.traced_unchanged()
    report = trial.report()
    report.require_all_probed()
    require(report.globals[counter] and not report.globals.get("miscomputed"), f"{report.globals}")


def same_answers(trial: Trial) -> None:
    trial.traced_unchanged()
    trial.report().require_all_probed()


def counts_nothing(trial: Trial) -> None:
    same_answers(trial)
    trial.report().require_globals({"accesses": 0})


def twin_cases(name: str, command: str) -> Iterator[Case]:
    """Each way to choose: an empty slot, a shut gate, an open one, and both within a block."""
    for way, options, check, words in (
        ("paused", "--paused", counts_nothing, ""),
        ("skipped", f"--skip {10**15}", counts_nothing, ""),
        ("probed", "--sample 1", partial(unharmed, "accesses"), ""),
        ("split", "", same_answers, "split"),
    ):
        probe, sites = f"accesses.bpf.o {options}", (("WARPBEE_SITES", words),)
        yield Case(f"memory/{name}+twins+{way}", command, probe, check, sites, needs_twin=True)


def cases() -> Iterator[Case]:
    for backend in ("sass", "ptx"):
        ledger = f"ledger.bpf.o {KNOWN} --backend {backend}"
        yield Case(f"memory/exact+{backend}", "accesses each_kind", ledger, exact)
        yield Case(
            f"memory/exact+{backend}+heavy", "accesses each_kind", f"{HEAVY} {ledger}", exact
        )
        for name in ("scopes", "bulk_copies", "tiles", "columns"):
            probe = f"operands.bpf.o {KNOWN} --backend {backend}"
            yield Case(f"memory/{name}+{backend}", f"operands {name}", probe, as_predicted)
    ledger = f"ledger.bpf.o {KNOWN} --backend ptx"
    yield Case("memory/exact+ptx_kinds", "accesses ptx_kinds", ledger, exact)
    yield Case(
        "memory/filter", "accesses each_kind", "wide_writes.bpf.o -k making_matrices", filtered
    )
    for queries in ("attributes", "occupancy"):
        yield Case(f"memory/{queries}+heavy", f"runtime {queries}", HEAVY, same_answers)
    commands = {shape: f"runtime {shape}" for shape in SHAPES.split()}
    commands["dynamic_parallelism"] = "runtime-nested nested"
    for build in ("debug", "rdc"):
        commands[build] = f"runtime-{build} assorted"
        check = partial(exact, left_out=COMPILERS_OWN[build])
        yield Case(
            f"memory/exact+{build}", f"accesses-{build} each_kind", f"ledger.bpf.o {KNOWN}", check
        )
    for name, command in commands.items():
        yield Case(f"memory/{name}", command, "accesses.bpf.o", partial(unharmed, "accesses"))
        yield Case(f"memory/{name}+heavy", command, HEAVY, partial(unharmed, "heavy_accesses"))
    for shape in (*SHAPES.split(), "jump_table"):
        yield from twin_cases(shape, f"runtime {shape}")
    for name in ("bulk_copies", "tiles"):
        yield from twin_cases(name, f"operands {name}")
