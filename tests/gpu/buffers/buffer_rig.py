"""warpbee/buffer.h through ctypes, and a second process. Run by itself, it is that process."""

import ctypes
import errno
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from ctypes import byref, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import NoReturn, Self

MIB = 1 << 20
ON_HOST, ON_GPU = 0, -1
HOST, PINNED, DEVICE, MANAGED = range(4)
USE_PINNED, USE_MAPPED = 1, 2
ID_BYTES = 192

library = ctypes.CDLL(str(Path(__file__).resolve().parent.parent / "lib" / "libwarpbee.so.0"))
library.wbee_last_error.restype = ctypes.c_char_p
library.wbee_buffer_address.restype = c_void_p
library.wbee_buffer_size.restype = c_size_t


class RegionOptions(ctypes.Structure):
    _fields_ = (
        ("size", c_size_t),
        ("use", c_uint32),
        ("access", c_uint32),
        ("pd", c_void_p),
        ("offset", c_uint64),
        ("length", c_uint64),
    )


def checked(status: int) -> int:
    if status < 0:
        raise OSError(-status, library.wbee_last_error().decode())
    return status


@contextmanager
def refused(code: int, cause: str = "") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno != code or cause not in str(error):
            raise
    else:
        raise AssertionError(f"no {errno.errorcode[code]}")


def skip(reason: object) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(77)


def pattern(size: int, seed: int) -> bytes:
    return random.Random(seed).randbytes(size)


def classify(address: int) -> int:
    return int(library.wbee_pointer_classify(c_void_p(address), None))


class Buffer:
    def __init__(self, function: str, *arguments: object) -> None:
        self.handle = c_void_p()
        checked(library[f"wbee_buffer_{function}"](*arguments, byref(self.handle)))
        self.address: int = library.wbee_buffer_address(self.handle)
        self.size: int = library.wbee_buffer_size(self.handle)
        self.type: int = library.wbee_buffer_memory_type(self.handle)

    @classmethod
    def create(cls, size: int, placement: int) -> Self:
        return cls("create", c_size_t(size), placement, 0)

    @classmethod
    def wrap(cls, address: int, size: int) -> Self:
        return cls("wrap", c_void_p(address), c_size_t(size))

    @classmethod
    def open(cls, identity: str) -> Self:
        return cls("open", bytes.fromhex(identity))

    def identity(self) -> str:
        found = ctypes.create_string_buffer(ID_BYTES)
        checked(library.wbee_buffer_get_id(self.handle, found))
        return found.raw.hex()

    def fill(self, seed: int) -> None:
        data = pattern(self.size, seed)
        checked(library.wbee_buffer_write(self.handle, c_size_t(0), data, c_size_t(self.size)))

    def holds(self, seed: int) -> bool:
        data = ctypes.create_string_buffer(self.size)
        checked(library.wbee_buffer_read(self.handle, c_size_t(0), data, c_size_t(self.size)))
        return data.raw == pattern(self.size, seed)

    @contextmanager
    def region(self, use: int) -> Iterator[c_void_p]:
        options, region = RegionOptions(ctypes.sizeof(RegionOptions), use), c_void_p()
        checked(library.wbee_region_acquire(self.handle, byref(options), byref(region)))
        yield region
        library.wbee_region_release(region)

    def destroy(self) -> None:
        library.wbee_buffer_destroy(self.handle)


class Peer:
    """Obeys `create NAME SIZE PLACEMENT`, `open NAME ID`, `fill NAME SEED`, `holds NAME SEED` and
    `destroy NAME`. Its errors are raised here."""

    def __init__(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def ask(self, *words: object) -> str:
        assert self.process.stdin and self.process.stdout
        print(*words, file=self.process.stdin, flush=True)
        code, _, text = self.process.stdout.readline().rstrip().partition(" ")
        if int(code):
            raise OSError(int(code), text)
        return text

    def holds(self, name: str, seed: int) -> bool:
        return self.ask("holds", name, seed) == "True"

    def end(self) -> None:
        self.process.communicate()
        assert self.process.returncode == 0


def obey(buffers: dict[str, Buffer], verb: str, name: str, *rest: str) -> object:
    if verb == "create":
        buffers[name] = Buffer.create(*map(int, rest))
        return buffers[name].identity()
    if verb == "open":
        buffers[name] = Buffer.open(*rest)
        return buffers[name].type
    return getattr(buffers[name], verb)(*map(int, rest))


def serve() -> None:
    buffers: dict[str, Buffer] = {}
    for line in sys.stdin:
        try:
            print(0, obey(buffers, *line.split()), flush=True)
        except OSError as error:
            print(error.errno, error.strerror, flush=True)


def run_named(*scenarios: Callable[[], None]) -> None:
    by_name = {scenario.__name__: scenario for scenario in scenarios}
    if not sys.argv[1:] or not set(sys.argv[1:]) <= set(by_name):
        sys.exit(f"usage: {sys.argv[0]} SCENARIO..., of: {' '.join(by_name)}")
    for name in sys.argv[1:]:
        by_name[name]()


if __name__ == "__main__":
    serve()
