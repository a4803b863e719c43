#!/usr/bin/env python3
"""Buffers beside PyTorch, and around its tensors."""

import errno
from typing import Any

import buffer_rig as rig
from buffer_rig import MIB, ON_GPU, Buffer, Peer, library, pattern, refused

try:
    import torch
except ImportError as error:
    rig.skip(error)


def zeroes(size: int) -> Any:
    tensor = torch.zeros(size, dtype=torch.uint8, device="cuda")
    torch.cuda.synchronize()
    return tensor


def wrap(tensor: Any) -> Buffer:
    return Buffer.wrap(tensor.data_ptr(), tensor.numel())


def as_tensor(data: bytes) -> Any:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def tensor_views() -> None:
    """The allocator cuts both from one segment. Our buffer comes before PyTorch's context."""
    early = Buffer.create(MIB, ON_GPU)
    early.fill(9)
    tensors, peer = [zeroes(5000), zeroes(300000)], Peer()
    buffers = [wrap(tensor[7:-9]) for tensor in tensors]
    for index, buffer in enumerate(buffers):
        peer.ask("open", index, buffer.identity())
    for index, (tensor, buffer) in enumerate(zip(tensors, buffers, strict=True)):
        peer.ask("fill", index, index)
        expected = as_tensor(bytes(7) + pattern(buffer.size, index) + bytes(9))
        assert torch.equal(tensor, expected.cuda())
        tensor[7:-9] = as_tensor(pattern(buffer.size, 5)).cuda()
        torch.cuda.synchronize()
        assert peer.holds(str(index), 5)
        peer.ask("destroy", index)
        buffer.destroy()
    peer.end()
    assert early.holds(9)
    early.destroy()
    assert rig.classify(torch.zeros(9).pin_memory().data_ptr()) == rig.PINNED


def emptied_cache() -> None:
    tensor = zeroes(64 * MIB)
    buffer = wrap(tensor)
    del tensor
    torch.cuda.empty_cache()
    successor = zeroes(64 * MIB)
    with refused(errno.ESTALE):
        buffer.fill(1)
    buffer.destroy()
    assert not successor.any()


def expandable_segments() -> None:
    """The tensor lies in several mappings."""
    tensor = zeroes(50 * MIB)
    whole, part = wrap(tensor), wrap(tensor[:100])
    whole.fill(1)
    assert torch.equal(tensor.cpu(), as_tensor(pattern(whole.size, 1)))
    for buffer in (whole, part):
        with refused(errno.ENOTSUP, "expandable_segments"):
            buffer.identity()
    del tensor
    torch.cuda.empty_cache()
    successor = zeroes(50 * MIB)
    with refused(errno.ESTALE):
        whole.fill(2)
    assert not successor.any()


def graph_capture() -> None:
    counts, other, graph = zeroes(9), zeroes(MIB), torch.cuda.CUDAGraph()
    counts += 1
    with torch.cuda.graph(graph):
        counts += 1
        for buffer in (wrap(other), Buffer.create(MIB, ON_GPU)):
            buffer.fill(1)
            assert buffer.holds(1) and buffer.identity()
            library.wbee_buffer_destroy_later(buffer.handle)
        counts += 1
    library.wbee_trim()
    graph.replay()
    assert counts.tolist() == [3] * 9


if __name__ == "__main__":
    rig.run_named(tensor_views, emptied_cache, expandable_segments, graph_capture)
