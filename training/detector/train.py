"""Trains the detector from scratch."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from training.detector.loss import cell_places, detection_loss, imitation_loss
from training.detector.network import DetectorNet
from training.detector.photos import list_photos
from training.detector.store import Store
from training.detector.views import HEIGHT, WIDTH, arrange, degrade, place_boxes, render
from training.device import DEVICE, autocast, compiled
from training.fitting import Average, Muon, cosine, fit, save
from training.layers import Conv
from training.transformer import frozen_teacher

DINO_SIZE = (HEIGHT // 16 * 14, WIDTH // 16 * 14)  # a 14-pixel patch for each cell of stride 16
IMITATION = 2.0  # the weight of DINOv2's lesson at the start; it falls to a fifth
MOSAIC = 0.75  # the share of views made of four photos, until the last tenth of the run
DECAY = 0.12


class Pupil(nn.Module):
    """The detector with a temporary head that predicts DINOv2's patch tokens.

    Boxes alone teach little about chairs and coats; these dense targets make up for the small
    training set. They are computed for the first `guided` views of each batch.
    """

    def __init__(self, guided: int, token_width: int) -> None:
        super().__init__()
        self.detector, self.guided = DetectorNet(), guided
        self.guess = nn.Sequential(Conv(96 + 160, 512, 1), nn.Conv2d(512, token_width, 1))

    def forward(self, x: Tensor) -> tuple[list[Tensor], Tensor]:
        _, p16, p32 = features = self.detector.features(x)
        coarse = self.detector.up(p32[: self.guided]).to(p16.dtype)
        guess = self.guess(torch.cat([p16[: self.guided], coarse], 1))
        return self.detector.maps(features), guess.flatten(2).transpose(1, 2)


def train_detector(
    photos: list[Path],
    dino: Path,
    out: Path,
    steps: int = 28_000,
    batch: int = 128,
    lr: float = 2e-3,
    resume: Path | None = None,
) -> None:
    """Train the detector on folders of PHOTOS. DINO is DINOv2, converted with --size 336 560."""
    store, teacher = Store(list_photos(photos)), frozen_teacher(dino, DINO_SIZE)
    pupil = Pupil(max(1, batch // 8), teacher.width)
    pupil.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
    if resume:
        pupil.detector.load_state_dict(load_file(resume))
    average, optimiser = Average(pupil.detector), Muon(pupil, DECAY)
    cells = cell_places(HEIGHT, WIDTH).to(DEVICE)
    mosaic, imitation = torch.zeros((), device=DEVICE), torch.zeros((), device=DEVICE)
    sample, recolour, forward = compiled(render), compiled(degrade), compiled(pupil)
    criterion, mimic = compiled(detection_loss), compiled(imitation_loss)

    def step() -> Tensor:
        layout, boxes = store.draw(batch)
        tiles = arrange(layout, boxes, mosaic)
        x = recolour(sample(store.pixels, layout, tiles))
        with autocast():
            maps, guess = forward(x)
            tokens = teacher.tokens(x[: pupil.guided])
        losses = criterion(maps, cells, place_boxes(layout, boxes, tiles))
        distance = mimic(guess, tokens)
        optimiser.step(losses.sum() + imitation * distance)
        average.update()
        return torch.cat([losses, distance[None]]).detach()

    def schedule(progress: float) -> None:
        optimiser.lr.fill_(lr * cosine(progress, warmup=0.02))
        mosaic.fill_(MOSAIC if progress < 0.9 else 0.0)
        imitation.fill_(IMITATION * max(0.2, 1 - progress))

    for line in fit(step, schedule, steps):
        print(line, flush=True)
        save(average.model.state_dict(), out)
