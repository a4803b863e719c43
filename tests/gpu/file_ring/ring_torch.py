#!/usr/bin/env python3
"""File rings and PyTorch's tensors."""

import os
import tempfile
from pathlib import Path
from typing import Any

import buffer_rig as rig
from buffer_rig import MIB, pattern
from ring_rig import new_file, new_ring, results

from file_ring import AFTER_STREAM, IN_STREAM, Range

try:
    import safetensors.torch
    import torch

    from load_tensors import load_file
except ImportError as error:
    rig.skip(error)

SLEEP_CYCLES = 200_000_000


def place_of(tensor: Any) -> Range:
    return Range(tensor.data_ptr(), 0, tensor.nbytes)


def example() -> None:
    torch.manual_seed(1)
    saved = {f"small{size}": torch.rand(size).half() for size in range(1100)}
    saved |= {"large": torch.rand(3001, 5003), "scalar": torch.tensor(7)}
    with tempfile.TemporaryDirectory() as folder, new_ring() as ring:
        path = Path(folder) / "model.safetensors"
        safetensors.torch.save_file(saved, path)
        for device in ("cuda", "cpu"):
            found = load_file(ring, path, device)
            assert found.keys() == saved.keys() and found["large"].device.type == device
            assert all(torch.equal(found[name].cpu(), saved[name]) for name in saved)


def first_launch_behind_a_read() -> None:
    """Loading a kernel waits for the stream with the driver's lock held."""
    data = pattern(200 * MIB, 1)
    tensor = torch.empty(len(data), dtype=torch.uint8, device="cuda")
    file = new_file(data)
    with new_ring() as ring:
        torch.cuda._sleep(SLEEP_CYCLES)
        ring.prepare(file, place_of(tensor), 0)
        ring.submit(0, torch.cuda.current_stream().cuda_stream, IN_STREAM)
        flipped = torch.bitwise_not(tensor).cpu()
        assert results(ring, 1) == [len(data)]
    assert torch.equal(~flipped, torch.frombuffer(bytearray(data), dtype=torch.uint8))


def write_behind_a_kernel() -> None:
    tensor, file = torch.zeros(9 * MIB, dtype=torch.uint8, device="cuda"), new_file(b"")
    torch.cuda.synchronize()
    with new_ring() as ring, torch.cuda.stream(torch.cuda.Stream()):
        for value, order in enumerate((AFTER_STREAM, IN_STREAM, AFTER_STREAM, IN_STREAM), 1):
            torch.cuda._sleep(SLEEP_CYCLES)
            tensor.fill_(value)
            ring.prepare(file, place_of(tensor), 0, writes=True)
            ring.submit(0, torch.cuda.current_stream().cuda_stream, order)
            if order == IN_STREAM:
                tensor.fill_(0)
            assert results(ring, 1) == [tensor.nbytes]
            assert os.pread(file, tensor.nbytes, 0) == bytes([value]) * tensor.nbytes


if __name__ == "__main__":
    rig.run_named(example, first_launch_behind_a_read, write_behind_a_kernel)
