"""Probes name their launch and stream, as the host's probe of that launch does."""

from collections.abc import Iterator

from sights import count_unknown

from harness import require
from trial import Case, Trial

THREADS, GRAPH_KERNELS = 128, 4


def unknown_in(trial: Trial) -> int:
    trial.traced_unchanged()
    return count_unknown(trial.report().data, THREADS, GRAPH_KERNELS)


def all_named(trial: Trial) -> None:
    unknown = unknown_in(trial)
    require(not unknown and trial.report().complete, f"{unknown} launches were not named")


def some_unknown(trial: Trial) -> None:
    unknown = unknown_in(trial)
    require(unknown <= 2 and not trial.report().complete, f"{unknown} launches were not named")


def never_wrong(trial: Trial) -> None:
    unknown_in(trial)


def cases() -> Iterator[Case]:
    ends = "identity_ends.bpf.o"
    for name in ("streams", "replays"):
        for probe in ("ends", "sites"):
            for backend in ("sass", "ptx"):
                options = f"identity_{probe}.bpf.o --backend {backend}"
                command = f"identity {name}"
                yield Case(f"identity/{name}+{probe}+{backend}", command, options, all_named)
    for name in ("kinds", "changed_graphs", "nested_graphs", "graphs_and_launches", "contexts"):
        yield Case(f"identity/{name}", f"identity {name}", ends, all_named)
    yield Case("identity/green", "identity green", ends, all_named)
    yield Case("identity/laps", "identity laps", f"{ends} -k numbered", all_named)
    yield Case("identity/children", "identity children", f"{ends} -k numbered", some_unknown)
    yield Case(
        "identity/device_graph", "identity device_graph", f"{ends} -k numbered", some_unknown
    )
    yield Case("identity/full_queue", "identity full_queue", f"{ends} -k numbered", never_wrong)
    blocking = (("CUDA_LAUNCH_BLOCKING", "1"),)
    # On a shared GPU a launch can block for 200 ms, which makes other threads' launches unknown.
    yield Case("identity/blocking", "identity kinds", ends, all_named, blocking, alone=True)
