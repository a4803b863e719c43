"""A loader and the commands that meet it, apart from any others that are running."""

import os
import select
import subprocess
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping
from pathlib import Path

from harness import Build, Command, kill_group, require

KERNEL = "_Z10vector_addPKfS0_Pfj"
BLOCK_THREADS = 50
PATIENCE = 60


class Actor:
    """A process that is talked to in lines."""

    def __init__(self, command: Command, environment: Mapping[str, str], errors: Path) -> None:
        self._errors = errors
        self._unread = b""
        with errors.open("ab") as stream:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stream,
                env=environment,
                bufsize=0,
                process_group=0,
            )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout

    def stderr(self) -> str:
        return self._errors.read_text(errors="replace")

    def require_said(self, *texts: str) -> None:
        for text in texts:
            require(text in self.stderr(), f"{text!r} is not in: {self.stderr():.1500}")

    def send(self, line: str) -> None:
        self._input.write(f"{line}\n".encode())

    def receive(self) -> str:
        while b"\n" not in self._unread:
            is_ready = select.select([self._output], [], [], PATIENCE)[0]
            more = self._output.read(65536) if is_ready else b""
            require(more, f"no answer: {self.stderr()[-1500:]}")
            self._unread += more
        line, self._unread = self._unread.split(b"\n", 1)
        return line.decode()

    def finish(self, status: int = 0) -> None:
        self._input.close()
        actual = self.process.wait(PATIENCE)
        require(actual == status, f"status {actual}, not {status}: {self.stderr()[-1500:]}")

    def remove(self) -> None:
        kill_group(self.process)
        self._input.close()
        self._output.close()


class Puppet(Actor):
    """See tests/shim/puppet.c."""

    def __init__(self, command: Command, environment: Mapping[str, str], errors: Path) -> None:
        super().__init__(command, environment, errors)
        self.printed: list[str] = []

    def ask(self, line: str) -> list[int]:
        self.send(line)
        while not (answer := self.receive()).startswith("="):
            self.printed.append(answer)
        return [int(word) for word in answer.split()[1:]]

    def expect(self, line: str, *expected: int) -> None:
        actual = self.ask(line)
        require(
            actual == list(expected), f"{line}: {actual}, not {expected}: {self.stderr():.1500}"
        )

    def expect_soon(self, line: str, expected: int) -> None:
        wait_until(lambda: self.ask(line) == [expected], f"{line} never gave {expected}")

    def attach(self, *programs: str) -> None:
        for program in programs:
            self.expect(f"attach {program}", 0)


class Launcher(Actor):
    """See tests/shim/launcher.c."""

    def launch(self, blocks: int, kernel: str = KERNEL) -> None:
        self.send(f"{kernel} {blocks}")
        require(self.receive() == "ran", "the launcher's stdout was disturbed")


def wait_until(condition: Callable[[], object], failure: str) -> None:
    deadline = time.monotonic() + PATIENCE / 3
    while not condition():
        require(time.monotonic() < deadline, failure)
        time.sleep(0.005)


class Stage:
    """blocks is the size of a large launch."""

    def __init__(self, build: Build, puppet: str, blocks: int) -> None:
        self.build, self.blocks = build, blocks
        self.warpbee = build.tool("warpbee")
        self.environment = os.environ | {"BPFTIME_GLOBAL_SHM_NAME": str(uuid.uuid4())}
        self._puppet = build.gpu_file(puppet)
        self._actors: list[Actor] = []
        self._folder = tempfile.TemporaryDirectory(prefix="warpbee-stage-")

    def close(self) -> None:
        for actor in self._actors:
            actor.remove()
        self._folder.cleanup()

    def _errors(self) -> Path:
        return Path(self._folder.name) / str(len(self._actors))

    def run(self, *arguments: str | Path) -> Actor:
        self._actors.append(Actor([self.warpbee, *arguments], self.environment, self._errors()))
        return self._actors[-1]

    def load(self, *before: str, factor: int = 1) -> Puppet:
        command: Command = [self.warpbee, "load", *before, self._puppet, str(factor)]
        puppet = Puppet(command, self.environment, self._errors())
        self._actors.append(puppet)
        return puppet

    def start(self, wait: int = 0) -> Launcher:
        files = self.build.gpu_file("launcher"), self.build.gpu_file("launcher.cubin")
        launcher = Launcher(
            [self.warpbee, "start", f"--wait={wait}", *files], self.environment, self._errors()
        )
        self._actors.append(launcher)
        return launcher

    def launch_once(self, blocks: int, wait: int = 0) -> Launcher:
        launcher = self.start(wait)
        launcher.launch(blocks)
        launcher.finish()
        return launcher
