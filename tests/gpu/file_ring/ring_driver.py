#!/usr/bin/env python3
"""File rings beside a program that uses the CUDA driver."""

import errno
import os
import random
from ctypes import byref, c_size_t, c_uint64, c_void_p
from itertools import pairwise

import buffer_rig as rig
from buffer_rig import MIB, ON_GPU, ON_HOST, Buffer, Peer, checked, library, pattern
from buffers_driver import allocate, cuda, device_bytes, driver, enter_gpu, free, made
from ring_rig import new_file, new_ring, results

from file_ring import AFTER_STREAM, DIRECT, IN_STREAM, FileRing, Range

NON_BLOCKING = 1


def new_stream() -> int:
    return made("cuStreamCreate", NON_BLOCKING)


def random_ranges(flags: int, order: int) -> None:
    """Cuts a file at random, reads the pieces to skewed places, and writes them to another."""
    chance, stream, size = random.Random(flags + 2 * order), new_stream(), 40 * MIB + 5
    data, memory = pattern(size, 1), allocate(size + 4096)
    source = new_file(data)
    with new_ring() as ring:
        for pieces in (1, 7, 300):
            cuts = sorted({0, size, *(chance.randrange(size) for _ in range(pieces - 1))})
            start, target = memory + chance.randrange(4096), new_file(b"")
            places = [Range(start + at, at, end - at) for at, end in pairwise(cuts)]
            for descriptor, writes in ((source, False), (target, True)):
                for index, place in enumerate(places):
                    ring.prepare(descriptor, place, index, flags, writes)
                ring.submit(0, stream, order)
                assert results(ring, len(places)) == [place.size for place in places]
            assert device_bytes(start, size) == data == os.pread(target, size + 1, 0)
            os.close(target)
    free(memory)


def ranges() -> None:
    random_ranges(0, AFTER_STREAM)


def ranges_in_stream() -> None:
    random_ranges(0, IN_STREAM)


def ranges_direct() -> None:
    random_ranges(DIRECT, AFTER_STREAM)
    random_ranges(DIRECT, IN_STREAM)


def prepare_read(ring: FileRing, buffer: Buffer, file: int, size: int, user_data: int) -> None:
    file_range = (file, c_uint64(0), c_size_t(size))
    checked(
        library.wbee_file_ring_prepare_read(
            ring.handle, buffer.handle, c_size_t(0), *file_range, 0, c_uint64(user_data)
        )
    )


def errors() -> None:
    size, stream = 3 * MIB, new_stream()
    good, spoiled = Buffer.create(size, ON_GPU), Buffer.create(size, ON_GPU)
    whole, short = new_file(pattern(size, 1)), new_file(bytes(MIB + 1))
    full, place = os.open("/dev/full", os.O_WRONLY), Range(spoiled.address, 0, size)
    with new_ring() as ring:
        for order in (AFTER_STREAM, IN_STREAM):
            good.fill(2)
            ring.prepare(short, place, 0)
            ring.prepare(full, place, 1, writes=True)
            ring.prepare(-1, place, 2)
            prepare_read(ring, spoiled, whole, size + 1, 3)
            prepare_read(ring, good, whole, size, 4)
            ring.submit(0, stream, order)
            cuda("cuStreamSynchronize", c_void_p(stream))
            codes = (errno.ENODATA, errno.ENOSPC, errno.EBADF, errno.ERANGE)
            assert results(ring, 5) == [*(-code for code in codes), size] and good.holds(1)
    good.destroy()
    spoiled.destroy()


def two_processes() -> None:
    size, stream = 9 * MIB + 3, new_stream()
    file, own = new_file(pattern(size, 1)), Buffer.create(size, ON_GPU)
    with new_ring() as ring:
        for placement, order in ((ON_GPU, AFTER_STREAM), (ON_GPU, IN_STREAM), (ON_HOST, IN_STREAM)):
            peer = Peer()
            theirs = Buffer.open(peer.ask("create", "a", size, placement))
            prepare_read(ring, theirs, file, size, 0)
            ring.submit(0, stream, order)
            assert results(ring, 1) == [size] and peer.holds("a", 1)
            prepare_read(ring, theirs, file, size, 0)
            ring.submit(0, stream, order)
            peer.process.kill()
            peer.process.communicate()
            prepare_read(ring, theirs, file, size, 1)
            prepare_read(ring, own, file, size, 2)
            ring.submit(0, stream, order)
            assert results(ring, 3) == [-errno.EOWNERDEAD] * 2 + [size] and own.holds(1)
            theirs.destroy()
    own.destroy()


def exhausted() -> None:
    """The driver may or may not find room for streams and for mapping the staging."""
    size, hoard, address = 8 * MIB, [], c_void_p()
    device, host = Buffer.create(size, ON_GPU), Buffer.create(size, ON_HOST)
    file = new_file(pattern(size, 1))
    for step in (4096 * MIB, 256 * MIB, 16 * MIB, MIB):
        while driver.cuMemAlloc_v2(byref(address), c_size_t(step)) == 0:
            hoard.append(address.value or 0)
    with new_ring() as ring:
        prepare_read(ring, device, file, size, 0)
        prepare_read(ring, host, file, size, 1)
        ring.submit()
        assert results(ring, 2) in ([size, size], [-errno.ENOMEM, size]) and host.holds(1)
        for each in hoard:
            free(each)
        prepare_read(ring, device, file, size, 0)
        ring.submit()
        assert results(ring, 1) == [size] and device.holds(1)
    device.destroy()
    host.destroy()


def long_queue() -> None:
    """More copies and waits than the driver's launch queue holds."""
    count, step, stream = 1024, 5000, new_stream()
    data, memory = pattern(count * step, 1), allocate(count * step)
    file = new_file(data)
    with new_ring() as ring:
        for index in range(count):
            ring.prepare(file, Range(memory + index * step, index * step, step), index)
        ring.submit(0, stream, IN_STREAM)
        assert results(ring, count) == [step] * count
    assert device_bytes(memory, len(data)) == data
    free(memory)


def free_behind_a_read() -> None:
    """A free waits for the stream, which waits for the ring."""
    size, stream, other = 32 * MIB, new_stream(), allocate(MIB)
    data, memory = pattern(size, 1), allocate(size)
    with new_ring() as ring:
        ring.prepare(new_file(data), Range(memory, 0, size), 0)
        ring.submit(0, stream, IN_STREAM)
        free(other)
        cuda("cuCtxSynchronize")
        assert device_bytes(memory, size) == data and results(ring, 1) == [size]
    free(memory)


if __name__ == "__main__":
    enter_gpu()
    rig.run_named(
        ranges,
        ranges_in_stream,
        ranges_direct,
        errors,
        two_processes,
        exhausted,
        long_queue,
        free_behind_a_read,
    )
