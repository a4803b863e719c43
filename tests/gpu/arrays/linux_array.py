"""A Linux array of 64-bit values, through bpf()."""

import contextlib
import ctypes
import errno
import os
import platform
import re
import struct
from pathlib import Path

from harness import CheckError, require

SYS_BPF = {"x86_64": 321, "aarch64": 280}[platform.machine()]
MAP_LOOKUP_ELEM, MAP_UPDATE_ELEM, MAP_GET_FD_BY_ID = 1, 2, 14


def bpf(command: int, attributes: bytes) -> int:
    """The result, or a negative errno."""
    libc = ctypes.CDLL(None, use_errno=True)
    result: int = libc.syscall(SYS_BPF, command, attributes, len(attributes))
    return result if result >= 0 else -ctypes.get_errno()


def is_permitted() -> bool:
    """No map has the id 0, which Linux says only to those who may ask."""
    return bpf(MAP_GET_FD_BY_ID, struct.pack("I", 0)) == -errno.ENOENT


def open_held_by(pid: int) -> int:
    """A descriptor for the one map that a process has open."""
    for path in Path(f"/proc/{pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if found := re.search(r"^map_id:\s*(\d+)", path.read_text(), re.MULTILINE):
                descriptor = bpf(MAP_GET_FD_BY_ID, struct.pack("I", int(found[1])))
                require(descriptor >= 0, f"cannot open the map: {os.strerror(-descriptor)}")
                return descriptor
    raise CheckError("warpbee holds no map of Linux")


def operate(command: int, descriptor: int, key: int, value: int) -> int:
    key_cell, value_cell = ctypes.c_uint32(key), ctypes.c_uint64(value)
    places = ctypes.addressof(key_cell), ctypes.addressof(value_cell)
    status = bpf(command, struct.pack("IQQQ", descriptor, *places, 0))
    require(status == 0, f"bpf() fails: {os.strerror(-status)}")
    return value_cell.value


def lookup(descriptor: int, key: int) -> int:
    return operate(MAP_LOOKUP_ELEM, descriptor, key, 0)


def update(descriptor: int, key: int, value: int) -> None:
    operate(MAP_UPDATE_ELEM, descriptor, key, value)
