"""Stock PyTorch programs for `warpbee race`. Run as `race_programs.py NAME [fixed]`.

The last line of output holds a digest of each result. PyTorch is imported late: the benchmark reads
the table without having it.
"""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass

Digests = dict[str, str]


@dataclass(frozen=True)
class Program:
    run: Callable[..., Digests]  # with a race, it takes `fixed`
    race: tuple[str, str] | None = None  # the action and access of each side, sorted


def run_gpt2() -> Digests:
    import workloads

    return dict(workloads.run_gpt2())


def run_gpt2_deterministic() -> Digests:
    import workloads

    return dict(workloads.run_gpt2_deterministic())


def run_dataloader() -> Digests:
    """Worker processes make batches, a thread pins them, and pinned buffers are used again."""
    import torch
    from workloads import digest

    samples = torch.utils.data.TensorDataset(torch.randn(1024, 512), torch.randn(1024, 8))
    loader = torch.utils.data.DataLoader(samples, batch_size=64, num_workers=2, pin_memory=True)
    model = torch.nn.Linear(512, 8).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-2)
    losses = []
    for _epoch in range(2):
        for batch in loader:
            inputs, targets = (tensor.cuda(non_blocking=True) for tensor in batch)
            optimizer.zero_grad()
            loss = torch.nn.functional.mse_loss(model(inputs), targets)
            loss.backward()
            optimizer.step()
        losses.append(loss.item())
    return {"losses": str(losses), "weights": digest(*model.parameters())}


def run_early_read(fixed: bool) -> Digests:
    import torch

    on_host = torch.arange(4096, device="cuda").to("cpu", non_blocking=True)
    if fixed:
        torch.cuda.current_stream().synchronize()
    total = on_host.sum().item()
    torch.cuda.synchronize()
    return {"total": str(total)}


def run_side_stream(fixed: bool) -> Digests:
    import torch
    from workloads import digest

    side = torch.cuda.Stream()
    values = torch.ones(1 << 20, device="cuda")
    torch.cuda.synchronize()
    values.mul_(3)
    if fixed:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        result = values + 1
    torch.cuda.synchronize()
    return {"output": digest(result)}


RACE_PROGRAMS = {
    "gpt2": Program(run_gpt2),
    "gpt2_deterministic": Program(run_gpt2_deterministic),
    "dataloader": Program(run_dataloader),
    "early_read": Program(run_early_read, ("copy write", "host read")),
    "side_stream": Program(run_side_stream, ("kernel read", "kernel write")),
}


def main(name: str, fixed: bool) -> None:
    import torch

    torch.manual_seed(0)
    program = RACE_PROGRAMS[name]
    print(json.dumps(program.run(fixed) if program.race else program.run()))


if __name__ == "__main__":
    main(sys.argv[1], "fixed" in sys.argv[2:])
