#!/usr/bin/env python3
"""Buffers beside a program that uses the CUDA driver."""

import ctypes
import errno
import os
from ctypes import byref, c_size_t, c_void_p

import buffer_rig as rig
from buffer_rig import MIB, ON_GPU, ON_HOST, Buffer, Peer, checked, library, pattern, refused

driver = ctypes.CDLL("libcuda.so.1")


def cuda(name: str, *arguments: object) -> None:
    result = driver[name](*arguments)
    assert result == 0, f"{name} gave {result}"


def made(name: str, *arguments: object) -> int:
    """For the functions whose first parameter is their result."""
    result = c_void_p()
    cuda(name, byref(result), *arguments)
    return result.value or 0


def enter_gpu() -> None:
    cuda("cuInit", 0)
    cuda("cuCtxSetCurrent", c_void_p(made("cuDevicePrimaryCtxRetain", 0)))


def allocate(size: int) -> int:
    return made("cuMemAlloc_v2", c_size_t(size))


def free(address: int) -> None:
    cuda("cuMemFree_v2", c_void_p(address))


def free_bytes() -> int:
    return made("cuMemGetInfo_v2", byref(c_size_t()))


def device_bytes(address: int, size: int) -> bytes:
    data = ctypes.create_string_buffer(size)
    cuda("cuMemcpyDtoH_v2", data, c_void_p(address), c_size_t(size))
    return data.raw


def two_processes() -> None:
    """The driver cuts the small ones from one block."""
    peer = Peer()
    shapes = [(1, ON_GPU), (70001, ON_GPU), (5 * MIB + 3, ON_GPU), (MIB + 1, ON_HOST)]
    buffers = {str(size): Buffer.create(size, placement) for size, placement in shapes}
    assert [each.type for each in buffers.values()] == [rig.DEVICE] * 3 + [rig.HOST]
    for name, buffer in buffers.items():
        buffer.fill(buffer.size)
        assert int(peer.ask("open", name, buffer.identity())) == buffer.type
    for name, buffer in buffers.items():
        assert peer.holds(name, buffer.size)
        peer.ask("fill", name, 2)
        assert buffer.holds(2)
        peer.ask("destroy", name)
        buffer.destroy()
    peer.end()


def views() -> None:
    pool, peer = allocate(4 * MIB), Peer()
    first, second = Buffer.wrap(pool + 513, 1000), Buffer.wrap(pool + 1513, 3 * MIB)
    peer.ask("open", "first", first.identity())
    peer.ask("open", "second", second.identity())
    peer.ask("fill", "first", 1)
    peer.ask("destroy", "first")
    peer.ask("fill", "second", 2)
    assert device_bytes(pool + 513, 1000 + 3 * MIB) == pattern(1000, 1) + pattern(3 * MIB, 2)
    own = Buffer.open(second.identity())
    assert own.holds(2)
    with refused(errno.ERANGE):
        Buffer.wrap(pool + 1, 4 * MIB)
    peer.end()
    for buffer in (own, first, second):
        buffer.destroy()
    free(pool)


def exporter_ends() -> None:
    peer = Peer()
    freed = Buffer.open(peer.ask("create", "a", 3 * MIB, ON_GPU))
    peer.ask("destroy", "a")
    identity = peer.ask("create", "b", 3 * MIB, ON_GPU)
    orphan = Buffer.open(identity)
    with refused(errno.ESTALE):
        freed.fill(1)
    orphan.fill(2)
    assert peer.holds("b", 2)
    peer.process.kill()
    peer.process.communicate()
    with refused(errno.EOWNERDEAD):
        orphan.fill(3)
    with refused(errno.EOWNERDEAD):
        Buffer.open(identity)
    freed.destroy()
    orphan.destroy()
    own = Buffer.create(MIB, ON_GPU)
    own.fill(4)
    assert own.holds(4)
    own.destroy()


def exhausted() -> None:
    earlier = Buffer.create(MIB, ON_GPU)
    earlier.fill(1)
    before, hoard, address = free_bytes(), [], c_void_p()
    for size in (4096 * MIB, 256 * MIB, 16 * MIB):
        while driver.cuMemAlloc_v2(byref(address), c_size_t(size)) == 0:
            hoard.append(address.value or 0)
    with refused(errno.ENOMEM, "bytes are needed"):
        Buffer.create(32 * MIB, ON_GPU)
    os.environ["WARPBEE_GDR_FALLBACK"] = "host"
    fallen = Buffer.create(32 * MIB, ON_GPU)
    with refused(errno.ENOMEM):
        Buffer("create_device", c_size_t(32 * MIB), 0)
    del os.environ["WARPBEE_GDR_FALLBACK"]
    assert fallen.type == rig.HOST and earlier.holds(1)
    for each in hoard:
        free(each)
    for _ in range(10):
        Buffer("create_device", c_size_t(32 * MIB), 0).destroy()
    assert free_bytes() > before - 32 * MIB
    fallen.destroy()
    earlier.destroy()


def reused_address() -> None:
    memory = allocate(8 * MIB)
    old = Buffer.wrap(memory, 8 * MIB)
    identity = old.identity()
    free(memory)
    if allocate(8 * MIB) != memory:
        rig.skip("the driver did not use the address again")
    new = Buffer.wrap(memory, 8 * MIB)
    new.fill(1)
    with refused(errno.ESTALE):
        old.fill(2)
    with refused(errno.ESTALE):
        Buffer.open(identity)
    assert new.holds(1)
    old.destroy()
    new.destroy()
    free(memory)


def pointer_types() -> None:
    size, plain = c_size_t(MIB), ctypes.create_string_buffer(MIB)
    pooled = made("cuMemAllocAsync", size, None)
    cuda("cuCtxSynchronize")
    for address, expected, is_shared in (
        (ctypes.addressof(plain), rig.HOST, False),
        (made("cuMemAllocHost_v2", size), rig.PINNED, False),
        (allocate(MIB), rig.DEVICE, True),
        (made("cuMemAllocManaged", size, 1), rig.MANAGED, False),
        (pooled, rig.DEVICE, False),
    ):
        buffer = Buffer.wrap(address + 7, MIB - 7)
        assert (buffer.type, rig.classify(address)) == (expected, expected), expected
        buffer.fill(expected)
        assert buffer.holds(expected)
        if is_shared:
            buffer.identity()
        else:
            with refused(errno.ENOTSUP):
                buffer.identity()
        buffer.destroy()


def pins() -> None:
    plain = ctypes.create_string_buffer(MIB)
    for buffer in (Buffer.create(MIB, ON_HOST), Buffer.wrap(ctypes.addressof(plain) + 3, 70001)):
        for _ in range(2):
            with buffer.region(rig.USE_PINNED):
                assert rig.classify(buffer.address + buffer.size - 1) == rig.PINNED
        buffer.destroy()
        assert rig.classify(buffer.address) == rig.HOST


def dmabuf() -> None:
    buffer, offset = Buffer.create(70001, ON_GPU), c_size_t(1)
    descriptor = library.wbee_buffer_export_dmabuf(buffer.handle, byref(offset))
    if descriptor == -errno.ENOTSUP:
        rig.skip(library.wbee_last_error().decode())
    assert os.lseek(checked(descriptor), 0, os.SEEK_END) >= buffer.size and offset.value == 0
    os.close(descriptor)
    buffer.destroy()


def gdrcopy() -> None:
    buffer, data = Buffer.create(MIB, ON_GPU), pattern(999, 1)
    try:
        with buffer.region(rig.USE_MAPPED) as region:
            checked(library.wbee_region_write(region, c_size_t(5), data, c_size_t(len(data))))
    except OSError as error:
        if error.errno == errno.ENOTSUP:
            rig.skip(error)
        raise
    assert device_bytes(buffer.address + 5, len(data)) == data
    buffer.destroy()


def capture() -> None:
    stream, graph, peer = c_void_p(made("cuStreamCreate", 0)), c_void_p(), Peer()
    identity = peer.ask("create", "a", MIB, ON_GPU)
    cuda("cuStreamBeginCapture_v2", stream, 0)
    for buffer in (Buffer.create(MIB, ON_GPU), Buffer.create(MIB, ON_HOST), Buffer.open(identity)):
        with buffer.region(rig.USE_PINNED):
            buffer.fill(1)
            assert buffer.holds(1)
        library.wbee_buffer_destroy_later(buffer.handle)
    cuda("cuStreamEndCapture", stream, byref(graph))
    library.wbee_trim()
    peer.end()


def reset() -> None:
    old, host = Buffer.create(MIB, ON_GPU), Buffer.create(MIB, ON_HOST)
    with host.region(rig.USE_PINNED):
        cuda("cuDevicePrimaryCtxReset_v2", 0)
    new = Buffer.create(MIB, ON_GPU)
    with refused(errno.ESTALE):
        old.fill(1)
    old.destroy()
    new.fill(2)
    with host.region(rig.USE_PINNED):
        assert new.holds(2) and rig.classify(host.address) == rig.PINNED
    new.destroy()
    host.destroy()


def fork() -> None:
    buffer = Buffer.create(MIB, ON_GPU)
    buffer.fill(1)
    if not (child := os.fork()):
        is_refused = library.wbee_buffer_check(buffer.handle) == -errno.EBADF
        buffer.destroy()
        os._exit(not is_refused or Buffer.create(MIB, ON_GPU).type != rig.HOST)
    assert os.waitpid(child, 0)[1] == 0 and buffer.holds(1)
    buffer.destroy()


if __name__ == "__main__":
    enter_gpu()
    rig.run_named(
        two_processes,
        views,
        exporter_ends,
        exhausted,
        reused_address,
        pointer_types,
        pins,
        dmabuf,
        gdrcopy,
        capture,
        reset,
        fork,
    )
