#!/usr/bin/env python3
"""Runs a Triton kernel whose accesses are on known lines."""

import sys

try:
    import torch
    import triton
    import triton.language as tl
except ImportError:
    print("needs PyTorch and Triton", file=sys.stderr)
    sys.exit(77)

COUNT, TILE = 1001, 256


@triton.jit
def fetch(cells, offsets, inside):  # type: ignore
    return tl.load(cells + offsets, mask=inside)  # line: fetch


@triton.jit  # type: ignore
def add_on_lines(left, right, out, count, tile: tl.constexpr):  # type: ignore
    offsets = tile * tl.program_id(0) + tl.arange(0, tile)
    inside = offsets < count
    first = tl.load(left + offsets, mask=inside)  # line: left
    second = fetch(right, offsets, inside)
    tl.store(out + offsets, first + second, mask=inside)  # line: sum


terms, sums = (torch.arange(COUNT, dtype=torch.float32).cuda() for _ in range(2))
add_on_lines[(triton.cdiv(COUNT, TILE),)](terms, terms, sums, COUNT, tile=TILE)
print("sum", sums.cpu().sum().item())
