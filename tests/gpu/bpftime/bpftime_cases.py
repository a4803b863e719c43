"""Loaders under `warpbee load`, with commands under `warpbee start`."""

from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from loader_stories import STORIES, check_example
from stage import Stage

from harness import Build, require
from trial import Case, Trial

LARGE_LAUNCH_BLOCKS = 20000
RUNTIME = "libcudart.so.13"


def example(stage: Stage) -> None:
    def run_command() -> None:
        command = stage.run("start", stage.build.gpu_file("vector_add"))
        require(command.receive() == "added 10000 elements, 0 wrong", "the sums changed")
        command.finish()

    check_example(stage, run_command, blocks=40, threads=10240)


def uprobe_on_the_runtime(stage: Stage) -> None:
    loader = stage.load()
    loader.attach(f"on_call {stage.build.gpu_file(RUNTIME)} cudaLaunchKernel")
    stage.run("start", stage.build.gpu_file("vector_add")).finish()
    loader.expect("lookup calls 0", 1)


def on_stage(story: Callable[[Stage], None]) -> Callable[[Trial], None]:
    def check(trial: Trial) -> None:
        puppet, *_ = trial.command()
        build = Build(Path(puppet).parents[1])
        with closing(Stage(build, trial.case.command, LARGE_LAUNCH_BLOCKS)) as stage:
            story(stage)

    return check


def cases() -> Iterator[Case]:
    for story in (*STORIES, example, uprobe_on_the_runtime):
        yield Case(f"bpftime/{story.__name__}", "puppet-static", "", on_stage(story))
    yield Case("bpftime/shared_libbpf", "puppet-shared", "", on_stage(STORIES[0]))
