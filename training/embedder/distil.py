"""Distils the teachers into the small embedder: all of them see the same augmented crops."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor
from typer import Option

from training.detector.photos import list_photos
from training.device import DEVICE, autocast, chance, compiled
from training.embedder.augment import augment, blend, swap_colours
from training.embedder.crops import Watched, cut_people, load_crops, upload
from training.embedder.network import DIMENSIONS, EmbedderNet
from training.fitting import Average, Muon, cosine, fit, save
from training.transformer import frozen_teacher

UNLABELLED = 0.5  # the share of views that come from detection photos
GALLERY = 8192  # crops whose ranking the embedder must imitate
TEMPERATURE = 0.07
DECAY = 0.04


class Ensemble:
    """The teachers' joint vector, on its leading principal axes among a sample of crops."""

    def __init__(self, teachers: Sequence[Path], sample: Sequence[Tensor]) -> None:
        self._teachers = [frozen_teacher(path) for path in teachers]
        joint = torch.cat([self._joint(part / 255) for part in sample])
        axes = torch.linalg.eigh(joint.double().T.cov().cpu()).eigenvectors.flip(1)
        self._centre, self._axes = joint.mean(0), axes[:, :DIMENSIONS].float().to(DEVICE)
        self.sample_answers = self._project(joint)

    def __call__(self, x: Tensor) -> Tensor:
        return self._project(self._joint(x))

    @torch.no_grad()
    def _joint(self, x: Tensor) -> Tensor:
        with autocast():
            return torch.cat([F.normalize(teacher(x).float()) for teacher in self._teachers], 1)

    def _project(self, joint: Tensor) -> Tensor:
        return F.normalize((joint - self._centre) @ self._axes)


def train_embedder(
    stills: list[Path],
    resnet: Path,
    out: Path,
    teacher: Annotated[list[Path], Option()],
    photos: list[Path] | None = None,
    steps: int = 28_000,
    batch: int = 512,
    fresh: int = 192,
    memory: int = 256,
    lr: float = 1e-3,
    watch: list[Path] | None = None,
) -> None:
    """Teach a converted RESNET on sets of STILLS, and on the people in folders of --photos.

    The teachers cost more than the embedder, so each step makes only --fresh new views, and draws
    its batch from those of the last --memory steps.
    """
    views, watched = _view_maker(stills, photos or [], fresh), Watched(watch)
    bank = torch.cat([views() for _ in range(memory)])
    ensemble = Ensemble(teacher, bank.split(fresh))
    answers = ensemble.sample_answers
    print("teachers:", watched.report(ensemble), flush=True)
    model = EmbedderNet()
    model.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    model.load_state_dict(load_file(resnet), strict=False)  # it has no head
    average, optimiser, forward = Average(model), Muon(model, DECAY), compiled(model)
    slots = torch.arange(fresh, device=DEVICE)
    gallery = torch.arange(min(GALLERY, len(bank)), device=DEVICE)

    def step() -> Tensor:
        new = views()
        bank[slots], answers[slots] = new, ensemble(new / 255)
        slots.add_(fresh).remainder_(len(bank))
        index = torch.randint(len(bank), (batch,), device=DEVICE)
        x = bank[index]
        x = torch.where(chance(0.5, batch, 1, 1, 1), x.flip(3), x)
        with autocast():
            ours = forward(x.contiguous(memory_format=torch.channels_last) / 255)
        losses = _distillation(ours, answers[index], answers[gallery], index[:, None] == gallery)
        optimiser.step(losses.sum())
        average.update()
        return losses.detach()

    def schedule(progress: float) -> None:
        optimiser.lr.fill_(lr * cosine(progress, warmup=0.02))

    for line in fit(step, schedule, steps):
        print(line, watched.report(average.model), flush=True)
        save(average.model.state_dict(), out)


def _view_maker(stills: list[Path], photos: list[Path], count: int) -> Callable[[], Tensor]:
    """Each call of the result draws `count` crops and changes them; uint8."""
    images = load_crops(stills).images
    labelled = len(images)
    with ThreadPoolExecutor() as pool:
        extra = [crop for found in pool.map(cut_people, list_photos(photos)) for crop in found]
    if extra:
        images = torch.cat([images, upload(extra)])
    print(labelled, "labelled and", len(extra), "unlabelled crops, repeats included", flush=True)

    @compiled
    def change(x: Tensor, palette: Tensor) -> Tensor:
        return (blend(augment(swap_colours(x / 255, palette), 1.2)) * 255).round().byte()

    def views() -> Tensor:
        index = torch.randint(labelled, (count,), device=DEVICE)
        if extra:
            other = torch.randint(labelled, len(images), (count,), device=DEVICE)
            index = torch.where(chance(UNLABELLED, count), other, index)
        return change(images[index], chance(0.15, count) * (1 + chance(0.5, count)))

    return views


def _distillation(ours: Tensor, theirs: Tensor, gallery: Tensor, itself: Tensor) -> Tensor:
    """Matches each vector, and the way it ranks a gallery of other crops."""
    ours = F.normalize(ours.float())
    target, ranking = (
        (x @ gallery.T / TEMPERATURE).masked_fill(itself, -1e3).log_softmax(1)
        for x in (theirs, ours)
    )
    divergence = F.kl_div(ranking, target, reduction="batchmean", log_target=True)
    return torch.stack([1 - (ours * theirs).sum(1).mean(), 0.5 * divergence])
