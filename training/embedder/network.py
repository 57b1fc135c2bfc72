"""The embedder's network."""

import torch.nn.functional as F
from torch import Tensor, nn

from training.layers import Conv, normalise

HEIGHT, WIDTH = 160, 80
DIMENSIONS = 384


class Basic(nn.Module):
    """ResNet's basic block."""

    def __init__(self, inputs: int, outputs: int, stride: int = 1) -> None:
        super().__init__()
        self.a, self.b = Conv(inputs, outputs, 3, stride), Conv(outputs, outputs, relu=False)
        self.skip = Conv(inputs, outputs, 1, stride, relu=False) if inputs != outputs else None

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.b(self.a(x)) + (x if self.skip is None else self.skip(x)))


class EmbedderNet(nn.Module):
    """ResNet-18 without its last block and last stride, read out from five horizontal stripes."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.pool = Conv(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1)
        plan = (64, 64, 1), (64, 64, 1), (64, 128, 2), (128, 128, 1), (128, 256, 2), (256, 256, 1)
        self.blocks = nn.Sequential(*(Basic(*p) for p in plan), Basic(256, 512))
        self.stripes = nn.AvgPool2d((2, 5))
        self.head = Conv(512, DIMENSIONS, (5, 1), relu=False)

    def forward(self, x: Tensor) -> Tensor:
        x = self.blocks(self.pool(self.stem(normalise(x))))
        return self.head(self.stripes(x)).flatten(1)
