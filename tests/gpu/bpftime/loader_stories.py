"""What a loader does with a GPU. tests/shim runs the same on the stand-in driver."""

import re
import signal
from collections.abc import Callable
from errno import E2BIG, EEXIST, EINVAL, ENOENT

from stage import BLOCK_THREADS, KERNEL, Puppet, Stage, wait_until

from harness import require

ARRAYS = ("array", "gpu_array", "pinned_host_array")
PER_THREAD = ("by_thread", "host_by_thread")


def maps_before_during_and_after(stage: Stage) -> None:
    stage.environment["BPFTIME_MAP_GPU_THREAD_COUNT"] = "70"
    loader = stage.load()
    for name in ("hash", *ARRAYS, *PER_THREAD):
        loader.expect(f"update {name} 1 1000", 0)
    loader.attach("cuda__maps")
    command = stage.start()
    command.launch(2)
    for name in ("hash", *ARRAYS):
        loader.expect(f"lookup {name} 1", 1100)
        loader.expect(f"update {name} 1 5", 0)
    for name in ARRAYS:
        loader.expect(f"lookup {name} 4", -ENOENT)
        loader.expect(f"update {name} 4 1", -E2BIG)
        loader.expect(f"update {name} 1 1 1", -EEXIST)
        loader.expect(f"delete {name} 1", -EINVAL)
    loader.expect("dump gpu_hash take", 7, 100, -ENOENT)
    loader.expect("walk gpu_hash", -ENOENT)
    require("warpbee:" not in loader.stderr(), f"an answer was called a failure: {loader.stderr()}")
    command.launch(stage.blocks)
    command.finish()
    threads = stage.blocks * BLOCK_THREADS
    for name in ("hash", *ARRAYS):
        loader.expect(f"lookup {name} 1", 5 + threads)
    for name in PER_THREAD:
        loader.expect(f"lookup {name} 1", 1140)
    loader.expect("walk gpu_hash", 7, -ENOENT)
    loader.expect("dump array", 0, 0, 1, 5 + threads, 2, 0, 3, 0, -ENOENT)
    for actor in (loader, command):
        actor.require_said(f" by_thread: {100 + threads - 2 * 70} calls dropped")
    loader.finish()


def globals_are_live(stage: Stage) -> None:
    loader = stage.load(factor=3)
    loader.expect("global step 2", 2)
    loader.attach("cuda__globals")
    command = stage.start()
    command.launch(2)
    loader.expect_soon("global total", 600)

    # The store of bonus must spare the count beside it, of which the loader has an old value.
    command.launch(2)
    loader.expect("global bonus 10", 10)
    loader.expect_soon("global total", 1200)
    loader.expect("lookup .bss 0", 1210)
    command.launch(2)
    loader.expect_soon("global total", 2800)
    loader.expect("global total 0", 0)
    loader.expect("lookup .bss 0", 10)
    command.launch(stage.blocks)
    command.finish()
    loader.expect("global total", 16 * stage.blocks * BLOCK_THREADS)


def receive(loader: Puppet, ring: str, launches: int, threads: int) -> None:
    totals = [0, 0]

    def has_all() -> bool:
        count, numbers, status = loader.ask(f"poll {ring} 20")
        require(status == 0, f"polling {ring} gave {status}")
        totals[:] = totals[0] + count, totals[1] + numbers
        return totals[0] >= launches * threads

    wait_until(has_all, f"{ring} gave too few events: {loader.stderr()}")
    expected = [launches * threads, launches * threads * (threads - 1) // 2]
    require(totals == expected, f"{ring} gave {totals}, not {expected}")


def events_and_text_arrive(stage: Stage) -> None:
    """The loader's buffers hold 256 events or fewer, so they fill and wrap."""
    rings = ("gpu_ring", "ring", "perf")
    loader = stage.load()
    loader.attach("cuda__events", "cuda__print")
    for ring in rings:
        loader.expect(f"poll {ring} 0", 0, 0, 0)
    command = stage.start()
    command.launch(4)
    for ring in rings:
        receive(loader, ring, 1, 200)
    command.launch(4)
    command.finish()
    # A change of probes makes a new trace, which must not cost the unread events.
    loader.expect("detach cuda__print", 0)
    stage.launch_once(4)
    for ring in rings:
        receive(loader, ring, 2, 200)
        loader.expect(f"poll {ring} 0", 0, 0, 0)
    require(loader.printed == ["printed by thread 7\\x1b"] * 2, f"it printed {loader.printed}")


def a_full_ring_is_reported(stage: Stage) -> None:
    loader = stage.load()
    loader.attach("cuda__events")
    blocks = max(stage.blocks, 40)
    command = stage.launch_once(blocks)
    lost = re.search(r" ring: (\d+) events dropped", command.stderr())
    require(lost, f"no loss was reported: {command.stderr()}")
    assert lost
    missing = blocks * BLOCK_THREADS - int(lost[1])

    def has_the_rest() -> bool:
        nonlocal missing
        missing -= loader.ask("poll ring 20")[0]
        return missing <= 0

    wait_until(has_the_rest, "events were lost and not counted")
    require(missing == 0, f"{-missing} events were counted as lost, but came")


def names_match_as_in_bpftime(stage: Stage) -> None:
    loader = stage.load()
    loader.attach("cuda__prefixed", "cuda__listed", "cuda__long_named", "cuda__schedule")
    loader.attach(f"cuda__globals plain_add,cuda_{KERNEL}", "cuda__misspelt", "cuda__end_thread")
    command = stage.start()
    for blocks, kernel in enumerate((KERNEL, "plain_add", "long_name_" * 128, "schedule"), 1):
        command.launch(blocks, kernel)
    command.finish()
    loader.expect("global named", 50 + 150 * 1000 + 150 * 1000000 + 200)
    loader.expect("global total", 150)
    for actor in (loader, command):
        actor.require_said("'_Z10vector_adPKfS0_Pfj' matched no kernel; nearest: vector_add")


def memory_accesses_are_captured(stage: Stage) -> None:
    loader = stage.load()
    loader.attach("cuda__idle_memory")
    stage.launch_once(1)
    loader.attach("cuda__memory")
    stage.launch_once(stage.blocks)
    loader.expect("lookup gpu_array 0", 3 * stage.blocks * BLOCK_THREADS)


def commands_add_up(stage: Stage) -> None:
    loader = stage.load()
    loader.attach("cuda__globals", "cuda__shared", "on_call libcuda.so.1 cuLaunchKernel")
    stage.launch_once(1)
    commands = [stage.start(), stage.start()]
    for command in commands:
        command.launch(2)
    loader.expect_soon("global total", 250)
    for command in commands:
        command.launch(2)
        command.finish()
    loader.expect("global total", 450)
    loader.expect("lookup with_linux 0", 450)
    loader.expect("lookup calls 0", 5)


def changes_reach_the_next_command(stage: Stage) -> None:
    loader = stage.load()
    loader.attach("cuda__globals", "cuda__maps")
    command = stage.start()
    command.launch(1)
    loader.attach("cuda__prefixed")
    loader.expect("detach cuda__globals", 0)
    refused = stage.start()
    refused.finish(125)
    refused.require_said("a command with the old ones still runs")
    loader.require_said("cuda__prefixed was attached too late", "cuda__globals was detached, but")
    command.launch(1)
    command.finish()
    stage.launch_once(4)
    loader.expect("global total", 100)
    loader.expect("global named", 200)
    for lookup in ("gpu_hash 7", "array 1", "pinned_host_array 1", "by_thread 1"):
        loader.expect(f"lookup {lookup}", 300)


def the_loader_dies(stage: Stage) -> None:
    loader = stage.load()
    loader.attach("cuda__globals", "cuda__maps", "cuda__events")
    command = stage.start()
    command.launch(2)
    loader.ask("fork array 1")
    loader.process.kill()
    loader.process.wait()
    command.launch(stage.blocks)
    command.finish()
    command.require_said("has ended, so the command's last results")
    late = stage.start()
    late.finish(125)
    late.require_said("no loader running")


def the_command_dies(stage: Stage) -> None:
    loader = stage.load()
    loader.attach("cuda__maps")
    command = stage.start()
    command.launch(2)
    command.remove()
    wait_until(lambda: "probed 1" in loader.stderr(), "the loader did not notice")
    before = loader.ask("lookup array 1")[0]
    require(before in (0, 100), f"the lookup gave {before}")
    stage.launch_once(2).require_said("incomplete")
    loader.expect("lookup array 1", before + 100)
    loader.finish()


def a_perf_buffer_hears_of_lost_samples(stage: Stage) -> None:
    """Some events find the ring full, and the others are too large for the loader's buffer."""
    loader = stage.load()
    loader.attach("cuda__pages")
    loader.expect("poll perf 0", 0, 0, 0)
    blocks = 120
    stage.launch_once(blocks)

    def count_lost() -> int:
        loader.expect("poll perf 20", 0, 0, 0)
        return loader.ask("global lost")[0]

    wait_until(lambda: count_lost() >= blocks * BLOCK_THREADS, "too few samples were called lost")
    require(count_lost() == blocks * BLOCK_THREADS, "too many samples were called lost")
    loader.require_said("events dropped")
    require(loader.stderr().count("do not fit") == 1, f"it said: {loader.stderr():.1500}")


def a_direct_program_runs_on_request(stage: Stage) -> None:
    loader = stage.load()
    loader.attach("cuda__direct")
    shape = "--grid", "2,3", "--block", "40", "--count", "2"
    stage.run("start", stage.warpbee, "direct", "cuda__direct", *shape).finish()
    loader.expect("global total", 480)


def check_example(
    stage: Stage, run_command: Callable[[], object], blocks: int, threads: int
) -> None:
    loader = stage.run("load", stage.build.gpu_file("blocks"))
    run_command()
    loader.process.send_signal(signal.SIGINT)
    started = sorted(int(loader.receive().split()[1]) for _ in range(blocks))
    require(started == list(range(blocks)), f"these blocks started: {started}")
    totals = loader.receive()
    require(re.fullmatch(rf"{threads} threads .* and {threads} ended", totals), totals)
    loader.finish()


STORIES = (
    maps_before_during_and_after,
    globals_are_live,
    events_and_text_arrive,
    a_full_ring_is_reported,
    a_perf_buffer_hears_of_lost_samples,
    a_direct_program_runs_on_request,
    names_match_as_in_bpftime,
    memory_accesses_are_captured,
    commands_add_up,
    changes_reach_the_next_command,
    the_loader_dies,
    the_command_dies,
)
