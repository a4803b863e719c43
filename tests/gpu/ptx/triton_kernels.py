#!/usr/bin/env python3
"""Triton kernels, whose cubins carry their PTX. The output is as tests/gpu/scenario.h has it."""

import hashlib
import sys
from typing import Any

try:
    import torch
    import triton
    import triton.language as tl
except ImportError as error:
    print(error, file=sys.stderr)
    sys.exit(77)

WARPS, TILE, SIDE = 4, 64, 256


# Triton reads annotations as the kernel's types, so only the constants have them.
@triton.jit  # type: ignore
def triton_softmax(rows, out, width, tile: tl.constexpr):  # type: ignore
    columns = tl.arange(0, tile)
    places = tl.program_id(0) * width + columns
    row = tl.load(rows + places, mask=columns < width, other=-float("inf"))
    raised = tl.exp(row - tl.max(row, axis=0))
    tl.store(out + places, raised / tl.sum(raised, axis=0), mask=columns < width)


@triton.jit  # type: ignore
def triton_product(left, right, out, side, tile: tl.constexpr):  # type: ignore
    steps = tl.arange(0, tile)
    rows, columns = tl.program_id(0) * tile + steps, tl.program_id(1) * tile + steps
    total = tl.zeros((tile, tile), dtype=tl.float32)
    for start in range(0, side, tile):
        across = tl.load(left + rows[:, None] * side + (start + steps)[None, :])
        down = tl.load(right + (start + steps)[:, None] * side + columns[None, :])
        total = tl.dot(across, down, total)
    tl.store(out + rows[:, None] * side + columns[None, :], total)


def show(name: str, blocks: int, kernel: Any, result: Any) -> None:
    print("launched", name, blocks * WARPS * 32)
    print(name, kernel.n_regs, hashlib.sha256(result.cpu().numpy().tobytes()).hexdigest())


def main() -> None:
    torch.manual_seed(1)
    rows, out = torch.randn(37, 300).cuda(), torch.empty(37, 300, device="cuda")
    kernel = triton_softmax[(37,)](rows, out, 300, tile=512, num_warps=WARPS)
    show("triton_softmax", 37, kernel, out)

    left, right = (torch.randn(SIDE, SIDE).half().cuda() for _ in range(2))
    out, tiles = torch.empty(SIDE, SIDE, device="cuda"), SIDE // TILE
    kernel = triton_product[(tiles, tiles)](left, right, out, SIDE, tile=TILE, num_warps=WARPS)
    show("triton_product", tiles * tiles, kernel, out)


if __name__ == "__main__":
    main()
