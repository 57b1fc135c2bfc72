"""What the networks have in common. All of them take BGR floats from 0 to 1, NCHW."""

import torch.nn.functional as F
from torch import Tensor, nn

from passerby_edge.detection.detector import GREY

SPREAD = 0.226  # ImageNet's standard deviation


def normalise(x: Tensor) -> Tensor:
    """Makes padding zero. In the int8 networks this is only the meaning of the input's bytes."""
    return (x - GREY / 255) / SPREAD


class Conv(nn.Module):
    """Convolution, batch norm and ReLU: one QLinearConv once exported."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: int | tuple[int, int] = 3,
        stride: int = 1,
        padding: int | None = None,
        relu: bool = True,
    ) -> None:
        super().__init__()
        if padding is None:
            padding = kernel // 2 if isinstance(kernel, int) else 0
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
        self.bn = nn.BatchNorm2d(outputs, momentum=0.03)
        self.relu = relu

    def convolve(self, x: Tensor) -> Tensor:
        return self.conv(x)

    def forward(self, x: Tensor) -> Tensor:
        x = self.bn(self.convolve(x))
        return F.relu(x) if self.relu else x
