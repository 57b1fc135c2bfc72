"""Fine-tunes pretrained vision transformers on identities, and averages them."""

from pathlib import Path
from typing import Annotated

import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn
from typer import Option

from training.device import CUDA, DEVICE, autocast
from training.embedder.augment import augment
from training.embedder.crops import Watched, load_crops
from training.fitting import Average, cosine, fit, save
from training.transformer import DEPTH, Teacher

SHOTS = 4  # crops of each person in a batch
LAYER_DECAY = 0.9  # each layer learns this much slower than the one above
CLASSIFIER_LR = 1e-3
NECK_SAMPLE = 6000  # crops from which an averaged teacher's neck is measured


def train_teacher(
    stills: list[Path],
    pretrained: Path,
    out: Path,
    steps: int = 1500,
    people: int = 64,
    lr: float = 1.5e-4,
    strength: float = 1.0,
    watch: list[Path] | None = None,
) -> None:
    """Fine-tune a converted transformer on sets of STILLS, by classification and triplet loss.

    A batch holds --people persons; --strength scales the changes of colour.
    """
    crops, watched = load_crops(stills), Watched(watch)
    persons = crops.labels.persons
    _, examples, counts = np.unique(persons, return_index=True, return_counts=True)
    order, first, count, site = (
        torch.from_numpy(values).to(DEVICE)
        for values in (
            persons.argsort(),
            counts.cumsum() - counts,
            counts,
            crops.labels.sites[examples],
        )
    )
    model = Teacher(load_file(pretrained))
    average = Average(model, min(1.0, 8 / steps))
    classifier = nn.Linear(model.width, len(counts), bias=False, device=DEVICE)
    nn.init.normal_(classifier.weight, std=0.001)
    stages = [[model.token, model.position, *model.embed.parameters()]]
    stages += [list(module.parameters()) for module in (*model.blocks, model.norm, classifier)]
    peaks = [lr * LAYER_DECAY**below for below in range(DEPTH + 1, -1, -1)] + [CLASSIFIER_LR]
    rates = [torch.zeros((), device=DEVICE) for _ in stages]
    groups = [{"params": stage, "lr": rate} for stage, rate in zip(stages, rates, strict=True)]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.02, fused=True, capturable=CUDA)
    model.compile_blocks()

    def step() -> Tensor:
        # Persons are drawn without replacement, in proportion to the root of their crops.
        who = (torch.rand(len(count), device=DEVICE) ** count**-0.5).topk(people).indices
        who = who[:, None].expand(-1, SHOTS).flatten()
        shot = torch.randint(1 << 30, who.shape, device=DEVICE) % count[who]
        x = augment(crops.images[order[first[who] + shot]] / 255, strength)
        with autocast():
            features = model.tokens(x)[:, 0]
        features = model.neck(features.float())
        # People compete only within their own data set, so nothing is gained by recognising it.
        rivals = site[who, None] == site
        log_p = classifier(features).masked_fill(~rivals, -1e4).log_softmax(1)
        smooth = -((log_p * rivals).sum(1) / rivals.sum(1)).mean()
        losses = torch.stack([0.9 * F.nll_loss(log_p, who) + 0.1 * smooth, _triplet(features, who)])
        optimiser.zero_grad()
        losses.sum().backward()
        nn.utils.clip_grad_norm_(model.parameters(), 5.0)
        optimiser.step()
        average.update()
        return losses.detach()

    def schedule(progress: float) -> None:
        for rate, peak in zip(rates, peaks, strict=True):
            rate.fill_(peak * cosine(progress, warmup=0.1))

    for line in fit(step, schedule, steps):
        print(line, watched.report(average.model), flush=True)
    save(average.model.state_dict(), out)


def average_teachers(
    stills: list[Path], out: Path, teacher: Annotated[list[Path], Option()]
) -> None:
    """Average teachers that were fine-tuned from one model; repeat one to raise its share."""
    states = [load_file(path) for path in teacher]
    mean = {key: torch.stack([state[key].float() for state in states]).mean(0) for key in states[0]}
    model, images = Teacher(mean).eval(), load_crops(stills).images
    sample = images[:: max(1, len(images) // NECK_SAMPLE)]
    with torch.no_grad(), autocast():  # the neck's statistics do not survive averaging
        features = torch.cat([model.tokens(x / 255)[:, 0].float() for x in sample.split(512)])
    save(mean | {"neck.running_mean": features.mean(0), "neck.running_var": features.var(0)}, out)


def _triplet(features: Tensor, labels: Tensor) -> Tensor:
    """Soft-margin loss on each crop's hardest positive and negative."""
    features = F.normalize(features)
    distance = 14 * (2 - 2 * features @ features.T).clamp(min=1e-4).sqrt()
    same = labels[:, None] == labels
    return F.softplus((distance * same).amax(1) - distance.masked_fill(same, 1e4).amin(1)).mean()
