"""What the detector is taught."""

import torch
import torch.nn.functional as F
from torch import Tensor

from passerby_edge.detection.detector import STRIDES
from training.detector.views import Targets

CANDIDATES = 10  # cells that may answer for one person
BOX_WEIGHT = 4  # beside the score's loss


def cell_places(height: int, width: int) -> Tensor:
    """Rows of (centre x, centre y, stride) for the cells of all three maps, in their order."""
    return torch.tensor(
        [
            ((x + 0.5) * stride, (y + 0.5) * stride, stride)
            for stride in STRIDES
            for y in range(height // stride)
            for x in range(width // stride)
        ]
    )


def detection_loss(maps: list[Tensor], cells: Tensor, targets: Targets) -> Tensor:
    """The losses of score and box, by task-aligned assignment (Feng et al., 2021): the score
    learns the box's quality. `cells` holds each cell's centre and stride."""
    people, real, ignore = targets
    raw = torch.cat([m.flatten(2) for m in maps], 2).transpose(1, 2).float()
    logits, reach = raw[..., 0], raw[..., 1:].clamp(max=5).exp() * cells[:, 2:]
    boxes = torch.cat([cells[:, :2] - reach[..., :2], cells[:, :2] + reach[..., 2:]], -1)
    with torch.no_grad():
        inside = _covers(people, cells) & real[..., None]
        iou = _overlap(people[:, :, None], boxes[:, None])[0] * inside
        fitness = logits.sigmoid().sqrt()[:, None] * iou**6
        best = fitness.topk(CANDIDATES).values
        chosen = iou * ((fitness >= best[..., -1:]) & (fitness > 0))
        owner_iou, owner = chosen.max(1)
        ceiling = chosen.amax(2) / best[..., 0].clamp(min=1e-30)
        quality = fitness.gather(1, owner[:, None])[:, 0] * ceiling.gather(1, owner)
        quality = quality * (owner_iou > 0)
        counted = (owner_iou > 0) | ~_covers(ignore, cells).any(1)
        matched = people.gather(1, owner[..., None].expand(-1, -1, 4))
    score = (F.binary_cross_entropy_with_logits(logits, quality, reduction="none") * counted).sum()
    box = ((1 - _overlap(boxes, matched)[1]) * quality).sum()
    return torch.stack([score, BOX_WEIGHT * box]) / quality.sum().clamp(min=1)


def imitation_loss(guess: Tensor, tokens: Tensor) -> Tensor:
    """How far a guess is from a teacher's patch tokens, less their mean."""
    target = tokens[:, 1:] - tokens[:, 1:].mean((0, 1))
    return 1 - F.cosine_similarity(guess.float(), target, dim=2).mean()


def _overlap(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """IoU and generalised IoU."""
    ax1, ay1, ax2, ay2 = a.unbind(-1)
    bx1, by1, bx2, by2 = b.unbind(-1)
    across, down = ax2.minimum(bx2) - ax1.maximum(bx1), ay2.minimum(by2) - ay1.maximum(by1)
    shared = across.relu() * down.relu()
    union = (ax2 - ax1) * (ay2 - ay1) + (bx2 - bx1) * (by2 - by1) - shared + 1e-6
    hull = (ax2.maximum(bx2) - ax1.minimum(bx1)) * (ay2.maximum(by2) - ay1.minimum(by1)) + 1e-6
    return shared / union, shared / union - (hull - union) / hull


def _covers(boxes: Tensor, cells: Tensor) -> Tensor:
    x1, y1, x2, y2 = boxes[..., None].unbind(2)
    return (cells[:, 0] > x1) & (cells[:, 0] < x2) & (cells[:, 1] > y1) & (cells[:, 1] < y2)
