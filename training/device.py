"""Runs a step on the GPU, or slowly on the CPU where there is none.

A step has static shapes and never waits for the host, so it can be replayed as one CUDA graph.
"""

import math
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import torch
from torch import Tensor

CUDA = torch.cuda.is_available()
DEVICE = torch.device("cuda" if CUDA else "cpu")
torch.backends.cudnn.benchmark = True
torch.set_float32_matmul_precision("high")

P = ParamSpec("P")
R = TypeVar("R")


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    return torch.compile(function, dynamic=False) if CUDA else function


def autocast() -> torch.autocast:
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=CUDA, cache_enabled=False)


def graphed(step: Callable[[], Tensor]) -> Callable[[], Tensor]:
    """Warms `step` up, records it, and returns a function that replays it."""
    if not CUDA:
        return step
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):
            step()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        result = step()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


def uniform(low: float, high: float, *shape: int) -> Tensor:
    return low + (high - low) * torch.rand(shape, device=DEVICE)


def log_uniform(low: float, high: float, *shape: int) -> Tensor:
    return uniform(math.log(low), math.log(high), *shape).exp()


def chance(probability: float | Tensor, *shape: int) -> Tensor:
    return torch.rand(shape, device=DEVICE) < probability
