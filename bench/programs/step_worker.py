"""A worker that answers the request N with the seconds that each of N GPT-2 steps took.

To `streams N` it answers once N new streams have run a forward pass each, side by side.
"""

import functools
import json
import os
import sys
import time

import torch
import transformers
from workloads import Training, gpt2_training


def answer(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def run_on_streams(training: Training, count: int) -> None:
    for _ in range(count):
        with torch.cuda.stream(torch.cuda.Stream()), torch.no_grad():
            training.forward()
    torch.cuda.synchronize()


def main() -> None:
    _ = transformers.GPT2LMHeadModel  # the package imports its models on first use
    answer(pid=os.getpid(), imported=time.monotonic())
    torch.manual_seed(0)
    training = functools.cache(gpt2_training)  # the first step pays for all of CUDA's start-up
    for request in sys.stdin:
        if request.startswith("streams"):
            run_on_streams(training(), int(request.split()[1]))
            answer()
            continue
        seconds = []
        for _step in range(int(request)):
            began = time.perf_counter()
            training().step()
            seconds.append(time.perf_counter() - began)
        answer(seconds=seconds, torch_bytes=torch.cuda.memory_reserved())


if __name__ == "__main__":
    main()
