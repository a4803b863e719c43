"""libwarpbee and its two timing programs."""

from collections.abc import Iterator

from harness import require
from trial import Case, Trial

OWN = "shared_with_kernels during_kernel during_capture refusals after_reset"
TIMINGS = {
    "array": "gpu_array_map_host_perf --max-entries 5000 --value-size 13 --gdrcopy 0",
    "per_thread": "gpu_per_thread_array_map_host_perf --thread-count 999 --gdrcopy 1",
}


def succeeds_alone(trial: Trial) -> None:
    trial.plain()


def succeeds_traced(trial: Trial) -> None:
    trial.traced().require_success()
    trial.report().require_all_probed()


def reads_what_it_wrote(trial: Trial) -> None:
    outcome = trial.plain()
    require(outcome.stdout.count(" ns/op ") == 7, f"it printed {outcome.stdout}")


def cases() -> Iterator[Case]:
    for name in OWN.split():
        yield Case(f"api/{name}", f"api {name}", "", succeeds_alone)
    yield Case("api/during_capture+traced", "api during_capture", "api.bpf.o", succeeds_traced)
    for name in ("traced_during_kernel", "traced_writes"):
        yield Case(f"api/{name}", f"api {name}", "api.bpf.o", succeeds_traced)
    for name, command in TIMINGS.items():
        yield Case(f"api/timing_{name}", f"../bin/{command} --iters 50", "", reads_what_it_wrote)
