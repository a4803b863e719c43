"""Another process reads and writes the maps of a running program."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from harness import CheckError, Command, kill_group, require
from trial import Case, Trial

THREADS = 64 * 128
# What one launch adds to key 0 of each map; of by_thread, to the first thread's value.
COUNTERS = {"counted": THREADS, "pinned": THREADS, "by_thread": 1, "tallies": THREADS}


class Partner:
    """A process that answers each line with a line."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def listen(self) -> str:
        assert self.process.stdout
        line: str = self.process.stdout.readline()
        require(line, "a process ended or timed out")
        return line.strip()

    def ask(self, line: str) -> str:
        print(line, file=self.process.stdin, flush=True)
        return self.listen()

    def finish(self) -> int:
        assert self.process.stdin
        self.process.stdin.close()
        return self.process.wait()


@contextlib.contextmanager
def started(command: Command, timeout: float) -> Iterator[Partner]:
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
        subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=stderr, text=True, process_group=0
        ) as process,
    ):
        watchdog = threading.Timer(timeout, kill_group, [process])
        watchdog.start()
        try:
            yield Partner(process)
        except CheckError as error:
            stderr.seek(0)
            raise CheckError(f"{error} {stderr.read()[-400:]}".strip()) from error
        finally:
            watchdog.cancel()
            kill_group(process)


@dataclass
class Scene:
    trial: Trial
    puppet: Partner
    pid: int
    peer: Partner

    def tell(self, *orders: str) -> None:
        for order in orders:
            self.puppet.ask(order)

    def expect(self, request: str, answer: object) -> None:
        seen = self.peer.ask(request)
        require(f"{seen} ".startswith(f"{answer} "), f"{request}: {seen}, not {answer}")

    def write(self, name: str, value: int) -> None:
        self.expect(f"update {name} 0 {value}", value)
        self.expect(f"lookup {name} 0 0", value)

    def expect_counters(self, start: int, launches: int) -> None:
        for name, step in COUNTERS.items():
            for operation in ("lookup", "fresh", "snapshot"):
                self.expect(f"{operation} {name} 0 0", start + launches * step)

    def write_counters(self, value: int) -> None:
        for name in COUNTERS:
            self.write(name, value)

    def finish(self, counted: int) -> None:
        require(self.puppet.finish() == 0, "the program failed")
        report = self.trial.report()
        report.require_all_probed()
        for name in ("counted", "pinned", "tallies"):
            require(report.total(name) == counted, f"{name} ends as {report.total(name)}")


def during_a_kernel(scene: Scene) -> None:
    scene.tell("launch", "hold")
    # The gate knows of each block's first warp only.
    time.sleep(0.05)
    scene.expect_counters(0, 2)
    scene.write_counters(1000)
    scene.write("steps", 2)
    scene.write("gifts", 3)
    scene.expect("delete tallies 0 0", 0)
    scene.expect("lookup tallies 0 0", "error")
    scene.write("tallies", 1000)
    scene.tell("release")
    scene.expect("lookup totals 0 0", f"{5 * THREADS} driver copy")
    scene.tell("launch")
    scene.expect_counters(1000, 1)
    scene.finish(1000 + THREADS)


def during_a_capture(scene: Scene) -> None:
    scene.tell("launch", "capture")
    scene.expect_counters(0, 1)
    scene.write_counters(7)
    scene.write("gifts", 3)
    scene.expect("delete gifts 0 0", 0)
    time.sleep(0.3)
    scene.tell("replay")
    scene.expect_counters(7, 1)
    scene.finish(7 + THREADS)


def first_launch_in_a_capture(scene: Scene) -> None:
    scene.write_counters(7)
    scene.tell("capture")
    scene.expect_counters(7, 0)
    scene.tell("replay")
    scene.finish(7 + THREADS)


def across_contexts(scene: Scene) -> None:
    scene.write_counters(7)
    scene.write("gifts", 3)
    scene.tell("launch", "reset")
    scene.expect_counters(7, 1)
    scene.write("steps", 2)
    scene.tell("launch")
    scene.expect_counters(7, 2)
    scene.expect("lookup totals 0 0", (3 + 5) * THREADS)
    scene.finish(7 + 2 * THREADS)


def nodes_reused(scene: Scene) -> None:
    scene.tell("launch")
    for key in range(300):
        scene.expect(f"update gifts {key} 1", 1)
        scene.expect(f"delete gifts {key} 0", 0)
    scene.finish(THREADS)


def program_stopped_and_killed(scene: Scene) -> None:
    scene.tell("launch")
    scene.expect_counters(0, 1)
    os.kill(scene.pid, signal.SIGSTOP)
    time.sleep(0.1)
    scene.expect("lookup counted 0 0", f"error traced process {scene.pid}")
    scene.expect("snapshot counted 0 0", f"{THREADS} snapshot")
    os.kill(scene.pid, signal.SIGKILL)
    scene.expect_counters(0, 1)
    require(scene.puppet.finish() == 128 + signal.SIGKILL, "the signal was not passed on")
    require(not scene.trial.report().complete, "the report claims to be complete")


def client_killed(scene: Scene) -> None:
    scene.tell("launch", "hold")
    for _ in range(10):
        with started(peer_command(scene.trial, scene.pid), scene.trial.timeout) as victim:
            victim.ask("update counted 1 0")
            print("time counted 0 100000000", file=victim.process.stdin, flush=True)
            time.sleep(0.01)
    scene.write("steps", 1)
    scene.tell("release")
    scene.finish(2 * THREADS)


def staged(play: Callable[[Scene], None]) -> Callable[[Trial], None]:
    def check(trial: Trial) -> None:
        with started(trial.traced_command(), trial.timeout) as puppet:
            pid = int(puppet.listen())
            with started(peer_command(trial, pid), trial.timeout) as peer:
                play(Scene(trial, puppet, pid, peer))

    return check


def peer_command(trial: Trial, pid: int) -> Command:
    return [f"{trial.command()[0]}-peer", str(pid)]


def too_large(trial: Trial) -> None:
    trial.traced_unchanged()
    reasons = trial.report().unprobed()
    require(len(reasons) == 1 and "bytes are needed, and the GPU has" in reasons[0], f"{reasons}")


def awaited(trial: Trial) -> None:
    trial.traced_unchanged()
    report = trial.report()
    require(report.complete and report.total("tallies") == 1, "the second kernel was not counted")


def cases() -> Iterator[Case]:
    for play in (
        during_a_kernel,
        during_a_capture,
        first_launch_in_a_capture,
        across_contexts,
        nodes_reused,
        program_stopped_and_killed,
        client_killed,
    ):
        yield Case(f"access/{play.__name__}", "access puppet", "access.bpf.o", staged(play))
    for loading in ("LAZY", "EAGER"):
        yield Case(
            f"access/awaited+{loading.lower()}",
            "host-shared awaited",
            "access.bpf.o -k releasing",
            awaited,
            (("CUDA_MODULE_LOADING", loading),),
        )
    yield Case("access/too_large", "access crowded", "vast.bpf.o", too_large, alone=True)
