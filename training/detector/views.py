"""Makes training views on the GPU: mosaics of four images, as a cheap camera would show them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from passerby_edge.detection.detector import GREY
from training.detector.store import PERSON, SLOTS
from training.device import DEVICE, chance, log_uniform, uniform

HEIGHT, WIDTH = 384, 640
TARGETS = 56  # the tallest people of a view are learned, and the rest ignored


class Tiles(NamedTuple):
    """Where the four images of each of n views go."""

    split: Tensor  # (n, 2): the point at which they meet
    origin: Tensor  # (n, 4, 2): where each image's centre lands
    scale: Tensor  # (n, 4, 2): negative where it is mirrored
    shear: Tensor  # (n, 4)


class Targets(NamedTuple):
    people: Tensor  # (n, TARGETS, 4)
    real: Tensor  # (n, TARGETS): the others are padding
    ignore: Tensor  # (n, 4 * SLOTS, 4)


def arrange(layout: Tensor, boxes: Tensor, mosaic: Tensor) -> Tiles:
    """Scales, shears, flips and places four images around a split point. `mosaic` is the chance
    that all four show; otherwise the first fills the view."""
    n = len(layout)
    size, kind = layout[..., 1:].float(), boxes[..., 4]
    view = _view_size(size)
    split = torch.where(chance(mosaic, n, 1), (view * uniform(0.25, 0.75, n, 2)).round(), view)
    low, high = _bounds(split)

    # One person of each image is often brought into view, at a height that cameras give.
    pick = ((kind == PERSON) * uniform(0.1, 1, n, 4, SLOTS)).argmax(2)
    chosen = boxes.gather(2, pick[..., None, None].expand(n, 4, 1, 4))[:, :, 0]
    focus, focus_height = (chosen[..., :2] + chosen[..., 2:]) / 2, chosen[..., 3] - chosen[..., 1]
    peopled = (kind == PERSON).any(2)
    natural = WIDTH / size.amax(2)
    wanted = log_uniform(28, 300, n, 4) / focus_height.clamp(min=1)
    wanted = wanted.clamp(0.25 * natural, (1.6 * natural).clamp(max=2.5))
    usual = natural * log_uniform(0.55, 1.35, n, 4) * torch.where(split[:, :1] < WIDTH, 0.65, 1.0)
    zoom = torch.where(peopled & chance(0.4, n, 4), wanted, usual)
    stretch, flip = log_uniform(0.88, 1.13, n, 4), torch.where(chance(0.5, n, 4), -1.0, 1.0)
    scale = torch.stack([zoom * stretch * flip, zoom / stretch], -1)
    shear = uniform(-0.2, 0.2, n, 4) * chance(0.3, n, 4)

    slack = ((high - low) - size * scale.abs()).abs() / 2
    middle = (low + high) / 2
    on_person = low + (high - low) * uniform(0.1, 0.9, n, 4, 2) - (focus - size / 2) * scale
    anywhere = middle + slack * uniform(-1, 1, n, 4, 2)
    origin = torch.where((peopled & chance(0.7, n, 4))[..., None], on_person, anywhere)
    origin = origin.clamp(middle - slack, middle + slack)
    return Tiles(split, origin, scale, shear)


def place_boxes(layout: Tensor, boxes: Tensor, tiles: Tiles) -> Targets:
    """Moves the boxes with their images. People who are cut or tiny there count neither way."""
    size, kind = layout[..., 1:].float(), boxes[..., 4]
    split, origin, scale, shear = tiles
    low, high = _bounds(split)
    centres, extents = (boxes[..., :2] + boxes[..., 2:4]) / 2, boxes[..., 2:4] - boxes[..., :2]
    x, y = ((centres - size[:, :, None] / 2) * scale[:, :, None]).unbind(-1)
    w, h = (extents * scale.abs()[:, :, None]).unbind(-1)
    centres = torch.stack([x + shear[..., None] * y, y], -1) + origin[:, :, None]
    extents = torch.stack([w.hypot(0.8 * shear[..., None] * h), h], -1)
    start, end = (
        (centres + s * extents / 2).clamp(low[:, :, None], high[:, :, None]) for s in (-1, 1)
    )
    seen = end - start
    visible = seen[..., 0] * seen[..., 1] / (extents[..., 0] * h).clamp(min=1e-3)
    usable = (kind == PERSON) & (visible > 0.3) & (seen[..., 1] > 13) & (seen[..., 0] > 4)
    moved = torch.cat([start, end], -1).flatten(1, 2)
    priority = (usable * seen[..., 1]).flatten(1)
    height, order = priority.topk(TARGETS + 1)
    skipped = (kind.flatten(1) > 0) & (priority <= height[:, -1:])
    people = moved.gather(1, order[:, :-1, None].expand(-1, TARGETS, 4))
    return Targets(people, height[:, :-1] > 0, moved * skipped[..., None])


def _view_size(like: Tensor) -> Tensor:
    """(n, 2), made without a copy from the host, which a CUDA graph cannot hold."""
    return torch.stack([like.new_full((len(like),), side) for side in (WIDTH, HEIGHT)], -1)


def _bounds(split: Tensor) -> tuple[Tensor, Tensor]:
    """The top left and bottom right corners of each tile, (n, 4, 2)."""
    tile = torch.arange(4, device=DEVICE)
    far = torch.stack([tile % 2, tile // 2], -1).bool()
    return split[:, None] * far, torch.where(far, _view_size(split)[:, None], split[:, None])


def render(pixels: Tensor, layout: Tensor, tiles: Tiles) -> Tensor:
    """Samples the arranged tiles bilinearly. Returns NCHW in 0..1."""
    x = torch.arange(WIDTH, device=DEVICE) + 0.5
    y = torch.arange(HEIGHT, device=DEVICE)[:, None] + 0.5
    right, below = x > tiles.split[:, 0, None, None], y > tiles.split[:, 1, None, None]

    def per_pixel(values: Tensor) -> Tensor:
        a, b, c, d = values[..., None, None].unbind(1)
        return torch.where(below, torch.where(right, d, c), torch.where(right, b, a))

    start, width, height = map(per_pixel, layout.unbind(2))
    x0, y0, sx, sy = map(per_pixel, (*tiles.origin.unbind(2), *tiles.scale.unbind(2)))
    shear = per_pixel(tiles.shear)
    u = (x - x0 - shear * (y - y0)) / sx + width / 2 - 0.5
    v = (y - y0) / sy + height / 2 - 0.5
    inside = (u > -1) & (u < width) & (v > -1) & (v < height)
    planes = [torch.zeros_like(u)] * 3
    for row, share_v in ((v.floor(), 1 - v + v.floor()), (v.floor() + 1, v - v.floor())):
        for column, share_u in ((u.floor(), 1 - u + u.floor()), (u.floor() + 1, u - u.floor())):
            i = row.long().clamp(min=0).minimum(height - 1)
            j = column.long().clamp(min=0).minimum(width - 1)
            packed = pixels[start + i * width + j]
            planes = [
                p + share_u * share_v * ((packed >> 8 * c) & 255) for c, p in enumerate(planes)
            ]
    return torch.stack([(torch.where(inside, p, GREY) / 255).half() for p in planes], 1)


def degrade(x: Tensor) -> Tensor:
    """Blurs or sharpens, recolours, darkens and adds noise, as cheap cameras do."""
    n = len(x)
    shape = n, 1, 1, 1
    x = x.float()
    blur = F.avg_pool2d(x, 3, 1, 1, count_include_pad=False)
    x = x + (blur - x) * uniform(-0.7, 1.2, *shape) * chance(0.4, *shape)
    grey = x.mean(1, keepdim=True)
    x = x + (x.roll(1, 1) - x.roll(2, 1)) * uniform(-0.3, 0.3, *shape) * chance(0.5, *shape)  # hue
    x = (grey + (x - grey) * log_uniform(0.5, 1.6, *shape) * ~chance(0.1, *shape)).clamp(1e-4, 1)
    x = x ** log_uniform(0.7, 1.45, *shape) * log_uniform(0.7, 1.35, *shape)
    x = x * log_uniform(0.92, 1.09, n, 3, 1, 1)  # white balance
    x = x + (0.5 - x) * uniform(0, 0.45, *shape) * chance(0.2, *shape)  # haze
    x = x * torch.where(chance(0.1, *shape), uniform(0.25, 0.6, *shape), 1.0)
    x = x + torch.randn_like(grey) * uniform(0, 0.04, *shape) * chance(0.3, *shape)
    return x.clamp(0, 1)
