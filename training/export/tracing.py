"""Lists a network's steps, and samples what passes through them."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, fx, nn

from training.layers import Conv, normalise

CELLS, PATCHES = 200, 400  # sampled at each step from each batch


class Tracer(fx.Tracer):
    def is_leaf_module(self, m: nn.Module, module_qualified_name: str) -> bool:
        return isinstance(m, Conv) or super().is_leaf_module(m, module_qualified_name)


class Trace(fx.Interpreter):
    """`values` has each step's results, (cells, channels); `moments` has X'X of the patches that
    each convolution reads. The batches are uint8 NHWC."""

    def __init__(self, model: nn.Module, batches: Iterable[np.ndarray]) -> None:
        graph = Tracer(autowrap_functions=(normalise,)).trace(model)
        super().__init__(fx.GraphModule(model, graph))
        self.values: dict[fx.Node, list[Tensor]] = {}
        self.moments: dict[fx.Node, Tensor] = {}
        for batch in batches:
            self.run(torch.from_numpy(batch).permute(0, 3, 1, 2) / 255)

    def layer(self, node: fx.Node) -> Any:
        """The module or function that a step calls."""
        return self.fetch_attr(str(node.target)) if node.op == "call_module" else node.target

    def run_node(self, n: fx.Node) -> Any:
        result = super().run_node(n)
        if isinstance(result, Tensor) and result.ndim == 4 and n.op != "placeholder":
            cells = result.permute(0, 2, 3, 1).flatten(0, 2)
            self.values.setdefault(n, []).append(cells[torch.randperm(len(cells))[:CELLS]])
        layer = self.layer(n)
        conv = layer.conv if isinstance(layer, Conv) else layer
        if isinstance(conv, nn.Conv2d):
            source, padding = self.env[n.all_input_nodes[0]], tuple(map(int, conv.padding))
            x = F.unfold(source, conv.kernel_size, 1, padding, conv.stride)
            x = x.transpose(1, 2).flatten(0, 1)
            x = x[torch.randperm(len(x))[:PATCHES]]
            self.moments[n] = self.moments.get(n, 0) + x.T @ x
        return result
