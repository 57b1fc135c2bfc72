"""The training loop, its optimiser and its checkpoints."""

import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn

from passerby_shared.private import atomic_write
from training.device import CUDA, DEVICE, graphed

REPORTS = 20  # lines in a run's log, and checkpoints
AVERAGE_RATE = 0.002  # the saved weights are a mean of about the last 1 / this many steps


def fit(
    step: Callable[[], Tensor], schedule: Callable[[float], object], steps: int
) -> Iterator[str]:
    """Takes the steps, and pauses now and then, and after the last, with a line for the log.
    `schedule` is given the share of the run that is done."""
    run = graphed(step)
    for number in range(1, steps + 1):
        schedule(number / steps)
        losses = run()
        if (steps - number) % math.ceil(steps / REPORTS) == 0:
            yield f"step {number} of {steps}, losses {losses.cpu().numpy().round(3)}"


def cosine(progress: float, warmup: float) -> float:
    """The share of the peak learning rate: up in a line, then down to 1%."""
    return min(progress / warmup, 0.01 + 0.495 * (1 + math.cos(math.pi * progress)))


def save(state: Mapping[str, Tensor], path: Path) -> None:
    """As float16. An interrupted run leaves the checkpoint before."""
    halves = {
        key: value.detach().half().contiguous().cpu()
        for key, value in state.items()
        if value.is_floating_point()
    }
    with atomic_write(path) as draft:
        save_file(halves, draft)


class Average:
    """Exponential moving average of weights and batch-norm statistics."""

    def __init__(self, model: nn.Module, rate: float = AVERAGE_RATE) -> None:
        self.model, self._rate = copy.deepcopy(model).eval().requires_grad_(False), rate
        self._ours, self._theirs = (
            [tensor for tensor in each.state_dict().values() if tensor.is_floating_point()]
            for each in (self.model, model)
        )

    def update(self) -> None:
        torch._foreach_lerp_(self._ours, self._theirs, self._rate)


class Muon:
    """Orthogonalised momentum (Jordan et al., 2024) for wide convolutions, Adam for the rest."""

    def __init__(self, model: nn.Module, decay: float) -> None:
        self.lr, self._decay = torch.zeros((), device=DEVICE), decay
        self._parameters = list(model.parameters())
        shapes: dict[torch.Size, list[nn.Parameter]] = defaultdict(list)
        rest: list[nn.Parameter] = []
        for p in self._parameters:
            (shapes[p.shape] if p.ndim == 4 and min(p.shape[:2]) > 8 else rest).append(p)
        self._groups = [(ps, ps[0].new_zeros(len(ps), *shape)) for shape, ps in shapes.items()]
        self._adam = torch.optim.Adam(rest, self.lr, (0.9, 0.99), fused=True, capturable=CUDA)

    def step(self, loss: Tensor) -> None:
        for p in self._parameters:
            p.grad = None
        loss.backward()
        with torch.no_grad():
            nn.utils.clip_grad_norm_(self._parameters, 10.0)
            self._adam.step()
            for parameters, momentum in self._groups:
                gradient = torch.stack([p.grad for p in parameters if p.grad is not None])
                momentum.lerp_(gradient, 0.05)
                updates = _orthogonalise(gradient.lerp(momentum, 0.95).flatten(2))
                for p, update in zip(parameters, updates, strict=True):
                    p.addcmul_(update.view(p.shape).add_(p, alpha=self._decay), self.lr, value=-1)


def _orthogonalise(x: Tensor) -> Tensor:
    """Five Newton-Schulz steps on a batch of matrices."""
    x = (x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)).bfloat16()
    for _ in range(5):
        gram = x @ x.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        x = torch.baddbmm(x, polynomial, x, beta=3.4445)
    return x.float() * 0.2 * max(x.shape[1:]) ** 0.5  # the size of a typical Adam update
