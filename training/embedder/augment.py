"""Changes crops on the GPU, as other detectors and cameras would. All are NCHW, from 0 to 1."""

import torch
import torch.nn.functional as F
from torch import Tensor

from training.device import DEVICE, chance, log_uniform, uniform
from training.embedder.network import HEIGHT, WIDTH


def augment(x: Tensor, strength: float) -> Tensor:
    return degrade(occlude(reframe(x)), strength)


def reframe(x: Tensor) -> Tensor:
    """Flips, tilts, shifts and zooms as a loose box would; sometimes keeps the upper body."""
    n = len(x)
    upper = torch.where(chance(0.08, n), uniform(0.45, 0.85, n), 1.0)
    width = log_uniform(0.75, 1.15, n) * torch.where(chance(0.5, n), -1.0, 1.0)
    height = log_uniform(0.88, 1.1, n) * upper
    tilt = uniform(-0.1, 0.1, n) * chance(0.5, n)
    across = width, 2 * tilt, uniform(-0.14, 0.14, n)
    down = -tilt / 2, height, upper - 1 + uniform(-0.08, 0.08, n)
    a, b, c, d, e, f = (term.view(n, 1, 1) for term in (*across, *down))
    u = (torch.arange(WIDTH, device=DEVICE) + 0.5) * 2 / WIDTH - 1
    v = (torch.arange(HEIGHT, device=DEVICE)[:, None] + 0.5) * 2 / HEIGHT - 1
    grid = torch.stack([a * u + b * v + c, d * u + e * v + f], -1)
    return F.grid_sample(x, grid, padding_mode="border", align_corners=False)


def occlude(x: Tensor) -> Tensor:
    """Sometimes covers a rectangle with part of another crop."""
    shape = len(x), 1, 1, 1
    u = torch.arange(WIDTH, device=DEVICE) / WIDTH
    v = torch.arange(HEIGHT, device=DEVICE)[:, None] / HEIGHT
    across = (u - uniform(0, 1, *shape)).abs() < uniform(0.15, 0.5, *shape)
    down = (v - uniform(0.3, 1, *shape)).abs() < uniform(0.08, 0.25, *shape)
    return torch.where(across & down & chance(0.2, *shape), x.roll((7, 40), (0, 3)), x)


def degrade(x: Tensor, strength: float) -> Tensor:
    """Imitates another camera: resolution, exposure, white balance, saturation and noise."""
    shape = len(x), 1, 1, 1
    for factor, probability in ((2, 0.2), (4, 0.12)):
        coarse = F.interpolate(F.avg_pool2d(x, factor), (HEIGHT, WIDTH), mode="bilinear")
        x = x.lerp(coarse, chance(probability, *shape) * uniform(0.6, 1, *shape))
    power = strength * chance(0.85, *shape)
    saturation = log_uniform(0.55, 1.5, *shape) ** power * ~chance(0.03, *shape)
    x = x.mean(1, keepdim=True).lerp(x, saturation).clamp(1e-4, 1)
    x = x ** (log_uniform(0.7, 1.4, *shape) ** power)
    x = x * (log_uniform(0.65, 1.45, *shape) * log_uniform(0.9, 1.11, len(x), 3, 1, 1)) ** power
    x = x.mean((1, 2, 3), keepdim=True).lerp(x, log_uniform(0.65, 1.3, *shape) ** power)
    x = x + power * uniform(-0.025, 0.025, len(x), 3, 1, 1)
    return (x + torch.randn_like(x) * uniform(0, 0.035, *shape) * chance(0.3, *shape)).clamp(0, 1)


def swap_colours(x: Tensor, palette: Tensor) -> Tensor:
    """Palette 1 swaps blue and red, 2 green and red: clothes in colours the data lacks."""
    blue, green, red = x.unbind(1)
    one, two = (palette.view(-1, 1, 1) == n for n in (1, 2))
    last = torch.where(one, blue, torch.where(two, green, red))
    return torch.stack([torch.where(one, red, blue), torch.where(two, red, green), last], 1)


def blend(x: Tensor) -> Tensor:
    """Invents views: another crop's legs or surroundings, or two crops faded together."""
    shape = len(x), 1, 1, 1
    rows = torch.arange(HEIGHT, device=DEVICE)[:, None] / HEIGHT
    legs = ((rows - uniform(0.4, 0.6, *shape)) * 25).sigmoid() * chance(0.25, *shape)
    x = x.lerp(x.roll(1, 0), legs)
    aside = (torch.arange(WIDTH, device=DEVICE) / WIDTH - 0.5).abs()
    outline = uniform(0.25, 0.4, *shape) * (0.45 + 4 * rows).clamp(max=1)  # narrower at the head
    surroundings = ((aside - outline) * 40).sigmoid() * chance(0.15, *shape)
    x = x.lerp(x.roll((3, WIDTH // 2), (0, 3)), surroundings)
    return x.lerp(x.roll(2, 0), uniform(0, 0.5, *shape) * chance(0.3, *shape))
