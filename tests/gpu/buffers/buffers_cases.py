"""Buffers: sharing, pins and errors, beside the driver's API and beside PyTorch."""

from collections.abc import Iterator

from trial import Case, Trial

DRIVER = """two_processes views exporter_ends reused_address pointer_types pins dmabuf gdrcopy
    capture reset fork"""
TORCH = "tensor_views emptied_cache graph_capture"
EXPANDABLE = (("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"),)


def succeeds(trial: Trial) -> None:
    trial.plain()


def cases() -> Iterator[Case]:
    for name in DRIVER.split():
        yield Case(f"buffers/{name}", f"buffers-driver {name}", "", succeeds)
    yield Case("buffers/exhausted", "buffers-driver exhausted", "", succeeds, alone=True)
    for name in TORCH.split():
        yield Case(f"buffers/torch_{name}", f"buffers-torch {name}", "", succeeds)
    name = "expandable_segments"
    yield Case(f"buffers/torch_{name}", f"buffers-torch {name}", "", succeeds, EXPANDABLE)
