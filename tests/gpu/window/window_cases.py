"""Windows, pauses and NVTX ranges. The program and probes are those of tests/window."""

from collections.abc import Iterator
from functools import partial

from plays import PAUSES, RANGES, RULES, Play, check_play, check_ranges

import checks
from trial import Case, Trial

THROUGH_PTX = ("sample_streams", "sample_graphs", "queued", "threads")
SINGLE = (("WARPBEE_SITES", "single"),)


def played(play: Play, trial: Trial) -> None:
    """The player checks its own results."""
    trial.traced().require_success()
    check_play(play, trial.report().data)


def ranged(trial: Trial) -> None:
    trial.traced().require_success()
    check_ranges(trial.report().data)


def cases() -> Iterator[Case]:
    for play in RULES + PAUSES:
        command, options = f"window_player {play.script}", f"window_serials.bpf.o {play.options}"
        yield Case(f"window/{play.name}", command, options, partial(played, play), needs_twin=True)
        yield Case(f"window/{play.name}+single", command, options, partial(played, play), SINGLE)
        if play.name in THROUGH_PTX:
            options += " --backend ptx"
            yield Case(f"window/{play.name}+ptx", command, options, partial(played, play))
    yield Case("window/ranges", f"window_player {RANGES.script}", "window_ranges.bpf.o", ranged)
    # Open gates must lose nothing, whatever the kernel and the launch are like.
    for name in ("assorted", "all_registers", "updated_graph", "extended_launch"):
        command, options = f"runtime {name}", "heavy.bpf.o --sample 1"
        yield Case(f"window/gated+{name}", command, options, checks.heavy_totals)
