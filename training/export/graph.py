"""Builds an ONNX graph node by node, in int8 or in float.

Every int8 step sits between DequantizeLinear and QuantizeLinear nodes, which ONNX Runtime fuses.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor, nn

from training.export.rounding import Grid, round_weights

Shape = Sequence[int | str]


class Graph:
    """Each method adds nodes, and returns the name of their result."""

    def __init__(self, int8: bool) -> None:
        self._int8 = int8
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, value: object, dtype: type = np.float32) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value).astype(dtype), name))
        return name

    def op(self, kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"t{len(self._nodes)}"
        node = helper.make_node(kind, inputs, [output], f"{kind}_{output}", **attributes)
        self._nodes.append(node)
        return output

    def on_grid(self, kind: str, x: str, grid: Grid) -> str:
        return self.op(kind, x, self.constant(grid.scale), self.constant(grid.zero, np.uint8))

    def quantise(self, x: str, grid: Grid) -> str:
        if not self._int8:
            return x
        return self.on_grid("DequantizeLinear", self.on_grid("QuantizeLinear", x, grid), grid)

    def conv(
        self, x: str, grid: Grid, like: nn.Conv2d, weight: Tensor, bias: Tensor, moments: Tensor
    ) -> str:
        """`grid` is that of `x`; `like` gives the kernel's shape, stride and padding."""
        if self._int8:
            weight, scale = round_weights(weight, moments)
            bias = (bias / (scale * grid.scale)).round().clamp(-(2**30), 2**30)
            w = self._per_channel(weight, scale, np.int8)
            b = self._per_channel(bias, scale * grid.scale, np.int32)
        else:
            w, b = self.constant(weight), self.constant(bias)
        shape = {"kernel_shape": like.kernel_size, "strides": like.stride, "pads": like.padding * 2}
        return self.op("Conv", x, w, b, output="", **shape)

    def finish(self, name: str, image: Shape, outputs: dict[str, Shape]) -> onnx.ModelProto:
        info = helper.make_tensor_value_info
        inputs = [info("image", TensorProto.UINT8, image)]
        results = [info(output, TensorProto.FLOAT, shape) for output, shape in outputs.items()]
        return helper.make_model(
            helper.make_graph(self._nodes, name, inputs, results, self._constants),
            opset_imports=[helper.make_opsetid("", 13)],
            ir_version=7,
            producer_name="passerby",
        )

    def _per_channel(self, values: Tensor, scale: Tensor, dtype: type) -> str:
        parts = self.constant(values, dtype), self.constant(scale), self.constant(0 * scale, dtype)
        return self.op("DequantizeLinear", *parts, axis=0)
