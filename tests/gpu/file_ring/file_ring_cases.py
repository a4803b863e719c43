"""File rings: bytes, errors and streams, beside the driver's API and beside PyTorch."""

from collections.abc import Iterator

from trial import Case, Trial

DRIVER = "ranges ranges_in_stream ranges_direct errors two_processes long_queue free_behind_a_read"
TORCH = "example first_launch_behind_a_read write_behind_a_kernel"
EXPANDABLE = (("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True"),)
ONE_QUEUE = (("CUDA_DEVICE_MAX_CONNECTIONS", "1"),)


def cases() -> Iterator[Case]:
    def succeeds(trial: Trial) -> None:
        trial.plain()

    for name in DRIVER.split():
        yield Case(f"file_ring/{name}", f"ring-driver {name}", "", succeeds)
    yield Case("file_ring/exhausted", "ring-driver exhausted", "", succeeds, alone=True)
    yield Case("file_ring/one_queue", "ring-driver ranges_in_stream", "", succeeds, ONE_QUEUE)
    for name in TORCH.split():
        yield Case(f"file_ring/torch_{name}", f"ring-torch {name}", "", succeeds)
    yield Case("file_ring/torch_expandable", "ring-torch example", "", succeeds, EXPANDABLE)
