"""The vision transformer that teaches both networks."""

from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor, nn

from training.device import CUDA, DEVICE
from training.layers import normalise

DEPTH = 12
HEAD_WIDTH = 64
CROP_SIZE = (224, 112)  # the height and width at which a teacher sees a person


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.LayerNorm(width, 1e-6), nn.LayerNorm(width, 1e-6)
        self.qkv, self.proj = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.fc1, self.fc2 = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.gain1, self.gain2 = nn.Parameter(torch.ones(width)), nn.Parameter(torch.ones(width))

    def forward(self, x: Tensor, keep: Tensor) -> Tensor:
        """`keep` scales the two branches per sample (stochastic depth)."""
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, -1, HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        attended = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        x = x + keep[0] * self.gain1 * self.proj(attended)
        return x + keep[1] * self.gain2 * self.fc2(F.gelu(self.fc1(self.norm2(x))))


class Teacher(nn.Module):
    """A vision transformer with a batch-norm neck. It resizes its input to `size`."""

    def __init__(self, state: dict[str, Tensor], size: tuple[int, int] = CROP_SIZE) -> None:
        super().__init__()
        width, pixels = state["embed.weight"].shape
        self.width, self.patch, self.size = width, round((pixels / 3) ** 0.5), size
        cells = (size[0] // self.patch) * (size[1] // self.patch)
        self.embed = nn.Linear(pixels, width)
        self.token = nn.Parameter(torch.zeros(1, 1, width))
        self.position = nn.Parameter(torch.zeros(1, cells, width))
        self.blocks = nn.ModuleList(Block(width) for _ in range(DEPTH))
        self.norm = nn.LayerNorm(width, 1e-6)
        self.neck = nn.BatchNorm1d(width, affine=False)
        self.load_state_dict(state, strict=False)  # pretrained weights have no neck
        self.to(DEVICE)

    def compile_blocks(self) -> None:
        for block in self.blocks if CUDA else ():
            block.compile(dynamic=False)

    def tokens(self, x: Tensor) -> Tensor:
        """The class token, then one token per patch."""
        x = normalise(F.interpolate(x, self.size, mode="bilinear"))
        x = self.embed(F.pixel_unshuffle(x, self.patch).flatten(2).transpose(1, 2)) + self.position
        x = torch.cat([self.token.expand(x.shape[0], -1, -1), x], 1)
        for depth, block in enumerate(self.blocks):
            keep = x.new_ones(2, x.shape[0], 1, 1)
            x = block(x, F.dropout(keep, 0.1 * depth / (DEPTH - 1)) if self.training else keep)
        return self.norm(x)

    def forward(self, x: Tensor) -> Tensor:
        return self.neck(self.tokens(x)[:, 0])


def frozen_teacher(path: Path, size: tuple[int, int] = CROP_SIZE) -> Teacher:
    teacher = Teacher(load_file(path), size).eval().requires_grad_(False)
    for layer in teacher.blocks.modules():
        if CUDA and isinstance(layer, nn.Linear):
            layer.bfloat16()
    teacher.compile_blocks()
    return teacher
