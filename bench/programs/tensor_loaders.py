"""Times the example's loader and safetensors' own. Arguments: libwarpbee, a folder, a device."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

try:
    import safetensors.torch
    import torch
except ImportError as error:
    print(error, file=sys.stderr)
    sys.exit(77)

from file_ring import FileRing
from load_tensors import load_file

ROUNDS, LAYERS, WIDTH = 3, 20, 2048
Tensors = dict[str, Any]


def make_model(path: Path, device: str) -> int:
    """A transformer's weights, of 1.9 GiB. Returns their bytes."""
    torch.manual_seed(1)
    shapes = [[3 * WIDTH, WIDTH], [WIDTH, WIDTH], [4 * WIDTH, WIDTH], [WIDTH, 4 * WIDTH]]
    shapes += [shape[:1] for shape in shapes]
    tensors = {
        f"layer{layer}.{index}": torch.rand(shape, dtype=torch.bfloat16, device=device).cpu()
        for layer in range(LAYERS)
        for index, shape in enumerate(shapes)
    }
    safetensors.torch.save_file(tensors, path)
    return sum(tensor.nbytes for tensor in tensors.values())


def seconds(load: Callable[[], Tensors], device: str) -> float:
    began = time.perf_counter()
    tensors = load()
    if device != "cpu":
        torch.cuda.synchronize()
    took = time.perf_counter() - began
    del tensors
    return took


def compare(library: str, path: Path, device: str) -> dict[str, object]:
    size = make_model(path, device)

    def with_new_ring() -> Tensors:
        with FileRing(library) as new:
            return load_file(new, path, device)

    with FileRing(library) as ring:
        loaders: dict[str, Callable[[], Tensors]] = {
            "its own loader": lambda: safetensors.torch.load_file(path, device),
            "the example": lambda: load_file(ring, path, device),
            "the example with a new ring": with_new_ring,
        }
        # This also leaves PyTorch's allocator with the memory for all of them.
        theirs, ours = loaders["its own loader"](), loaders["the example"]()
        count, equal = len(theirs), sum(torch.equal(theirs[name], ours[name]) for name in theirs)
        del theirs, ours
        turns = [[seconds(load, device) for load in loaders.values()] for _ in range(ROUNDS)]
    medians = map(statistics.median, zip(*turns, strict=True))
    rates = {name: size / median / 1e9 for name, median in zip(loaders, medians, strict=True)}
    return {"tensors": count, "equal": equal, "rates": rates}


def main() -> None:
    library, folder, device = sys.argv[1:]
    path = Path(folder) / "model.safetensors"
    try:
        print(json.dumps(compare(library, path, device)))
    finally:
        path.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
