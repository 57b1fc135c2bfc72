"""A small feature pyramid of plain convolutions, which int8 kernels run at full speed."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from training.layers import Conv, normalise


class Patches(Conv):
    """A 4x4 convolution of stride 4, computed as a 1x1 because GPUs are slow on 3 channels."""

    def __init__(self, outputs: int) -> None:
        super().__init__(3, outputs, 4, 4, padding=0)

    def convolve(self, x: Tensor) -> Tensor:
        x = F.pixel_unshuffle(x, 4).contiguous(memory_format=torch.channels_last)
        return F.conv2d(x, self.conv.weight.reshape(-1, 48, 1, 1))


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.a, self.b = Conv(width, width), Conv(width, width)
        nn.init.constant_(self.b.bn.weight, 0.3)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.b(self.a(x))


class Pyramid(nn.Module):
    """Widens the field of view with repeated max-pooling."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.narrow, self.mix = Conv(width, 64, 1), Conv(3 * 64, width, 1)
        self.pool = nn.MaxPool2d(5, 1, 2)

    def forward(self, x: Tensor) -> Tensor:
        a = self.narrow(x)
        b = self.pool(a)
        return x + self.mix(torch.cat([a, b, self.pool(b)], 1))


class DetectorNet(nn.Module):
    """Per stride, a map of (score logit, log distance to left, top, right, bottom in strides)."""

    def __init__(self) -> None:
        super().__init__()
        self.down8 = nn.Sequential(Patches(32), Conv(32, 32), Conv(32, 64, 3, 2), Residual(64))
        self.down16 = nn.Sequential(Conv(64, 96, 3, 2), Residual(96), Residual(96))
        self.down32 = nn.Sequential(Conv(96, 160, 3, 2), Residual(160), Residual(160), Pyramid(160))
        self.up = nn.Upsample(scale_factor=2)
        self.side16, self.merge16 = Conv(160, 96, 1), Conv(96, 96)
        self.side8, self.merge8 = Conv(96, 64, 1), Conv(64, 64)
        self.heads = nn.ModuleList()
        for inputs, width in ((64, 32), (96, 96), (160, 128)):
            last = nn.Conv2d(width, 5, 1)
            nn.init.normal_(last.weight, std=0.01)
            last.bias = nn.Parameter(torch.tensor([-5.5, 0.2, 1.0, 0.2, 1.0]))  # rare, and upright
            self.heads.append(nn.Sequential(Conv(inputs, width), last))

    def features(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        c8 = self.down8(normalise(x))
        c16 = self.down16(c8)
        p32 = self.down32(c16)
        p16 = self.merge16(c16 + self.up(self.side16(p32)))
        return self.merge8(c8 + self.up(self.side8(p16))), p16, p32

    def maps(self, features: tuple[Tensor, ...]) -> list[Tensor]:
        return [head(level) for head, level in zip(self.heads, features, strict=True)]

    def forward(self, x: Tensor) -> list[Tensor]:
        return self.maps(self.features(x))
