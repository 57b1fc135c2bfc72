"""Turns a traced network into ONNX, step by step."""

import operator
from collections.abc import Iterable

import numpy as np
import onnx
import torch
import torch.nn.functional as F
from torch import Tensor, fx, nn

from passerby_edge.detection.detector import GREY, STRIDES
from training.detector.network import DetectorNet
from training.embedder.network import DIMENSIONS, HEIGHT, WIDTH
from training.export.graph import Graph, Shape
from training.export.rounding import Grid, choose_grid
from training.export.streamline import TO_NCHW, TO_NHWC, streamline
from training.export.tracing import Trace
from training.layers import SPREAD, Conv, normalise

DETECTOR_RANGE = ([-7.0] + [-2.5] * 4, [5.0] + [3.5] * 4)  # of the logit and the log distances
EMBEDDER_RANGE = 5.5  # standard deviations either side of each channel's mean


@torch.no_grad()
def convert(model: nn.Module, batches: Iterable[np.ndarray], int8: bool) -> onnx.ModelProto:
    """`batches` are uint8 NHWC images like those that the network will see."""
    trace, graph = Trace(model.eval(), batches), Graph(int8)
    steps = Steps(trace, graph)
    lasts = [node for node in trace.values if not any(u in trace.values for u in node.users)]
    for node in trace.values:
        if node not in lasts:
            steps.add(node)
    if isinstance(model, DetectorNet):
        low, high = map(torch.tensor, DETECTOR_RANGE)
        outputs: dict[str, Shape] = {}
        for node, stride in zip(lasts, STRIDES, strict=True):
            name = steps.add_last(node, low, high, f"stride{stride}")
            outputs[name] = ["batch", f"rows{stride}", f"columns{stride}", 5]
        result = graph.finish("person-detector", ["batch", "height", "width", 3], outputs)
        if int8:
            streamline(result)
        return result
    spread, mean = torch.std_mean(torch.cat(trace.values[lasts[0]]), 0)
    reach = EMBEDDER_RANGE * spread
    flat = graph.op("Flatten", steps.add_last(lasts[0], mean - reach, mean + reach))
    graph.op("Div", flat, graph.op("ReduceL2", flat, axes=[1]), output="embedding")
    image: Shape = ["batch", HEIGHT, WIDTH, 3]
    return graph.finish("person-embedder", image, {"embedding": ["batch", DIMENSIONS]})


class Steps:
    """Writes traced steps into a graph, and remembers each result's name and grid."""

    def __init__(self, trace: Trace, graph: Graph) -> None:
        self._trace, self._graph = trace, graph
        self._names: dict[fx.Node, str] = {}
        self._grids: dict[fx.Node, Grid] = {}

    def add(self, node: fx.Node) -> None:
        graph, layer = self._graph, self._trace.layer(node)
        if layer is normalise:
            self._grids[node] = grid = Grid(1 / (255 * SPREAD), GREY)
            planes = graph.op("Transpose", "image", perm=TO_NCHW)
            self._names[node] = graph.on_grid("DequantizeLinear", planes, grid)
            return
        result = self._compute(node)
        if layer is operator.add and next(iter(node.users)).target is F.relu:
            self._names[node] = result  # quantised after the ReLU, so that the two fuse
            return
        if layer is torch.cat or isinstance(layer, nn.MaxPool2d | nn.Upsample):
            grid = self._grids[node.all_input_nodes[0]]  # these only copy values
        else:
            values = torch.cat(self._trace.values[node])
            if str(node.target).startswith("heads"):
                # A few channels grow huge on plain background, where clipping them is harmless.
                values = values.clamp(max=1.3 * values.amax(0).quantile(0.9))
            grid = choose_grid(values)
        self._names[node], self._grids[node] = graph.quantise(result, grid), grid

    def add_last(self, node: fx.Node, low: Tensor, high: Tensor, name: str = "") -> str:
        """A last layer gives each channel its own range, and is scaled back in float; NHWC."""
        graph, span = self._graph, high - low
        conv, weight, bias = _folded(self._trace.layer(node))
        shares = self._conv(node, conv, weight / span.view(-1, 1, 1, 1), (bias - low) / span)
        shares = graph.op("Transpose", graph.quantise(shares, Grid(1 / 255, 0)), perm=TO_NHWC)
        scaled = graph.op("Mul", shares, graph.constant(span))
        return graph.op("Add", scaled, graph.constant(low), output=name)

    def _compute(self, node: fx.Node) -> str:
        graph, layer = self._graph, self._trace.layer(node)
        inputs = [self._names[source] for source in node.all_input_nodes]
        match layer:
            case Conv():
                result = self._conv(node, *_folded(layer))
                return graph.op("Relu", result) if layer.relu else result
            case nn.MaxPool2d(kernel_size=kernel, stride=stride, padding=pad):
                return graph.op(
                    "MaxPool",
                    *inputs,
                    kernel_shape=[kernel] * 2,
                    strides=[stride] * 2,
                    pads=[pad] * 4,
                )
            case nn.AvgPool2d(kernel_size=kernel, stride=stride):
                return graph.op("AveragePool", *inputs, kernel_shape=kernel, strides=stride)
            case nn.Upsample():
                return graph.op("Resize", *inputs, "", graph.constant([1, 1, 2, 2]), mode="nearest")
            case torch.cat:
                return graph.op("Concat", *inputs, axis=1)
        return graph.op({operator.add: "Add", F.relu: "Relu"}[layer], *inputs)

    def _conv(self, node: fx.Node, like: nn.Conv2d, weight: Tensor, bias: Tensor) -> str:
        (source,), moments = node.all_input_nodes, self._trace.moments[node]
        x, grid = self._names[source], self._grids[source]
        return self._graph.conv(x, grid, like, weight, bias, moments)


def _folded(layer: Conv | nn.Conv2d) -> tuple[nn.Conv2d, Tensor, Tensor]:
    """A layer's convolution, and its weight and bias with any batch norm folded in."""
    state = layer.state_dict()
    if isinstance(layer, nn.Conv2d):
        return layer, state["weight"], state["bias"]
    gain = state["bn.weight"] / (state["bn.running_var"] + layer.bn.eps).sqrt()
    weight = state["conv.weight"] * gain.view(-1, 1, 1, 1)
    return layer.conv, weight, state["bn.bias"] - gain * state["bn.running_mean"]
