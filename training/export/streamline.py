"""Respells two slow steps of the int8 detector for ONNX Runtime, changing no bit of its answers."""

from itertools import count

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

TO_NHWC, TO_NCHW = [0, 2, 3, 1], [0, 3, 1, 2]


def streamline(model: onnx.ModelProto) -> None:
    """Rewrites the graph in place."""
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}
    names = (f"s{number}" for number in count())
    added: dict[str, list[NodeProto]] = {}  # new nodes, by the output of the node they precede

    def op(before: NodeProto, kind: str, *inputs: str | list[int], **attributes: object) -> str:
        named = []
        for value in inputs:
            named.append(value if isinstance(value, str) else next(names))
            if not isinstance(value, str):
                constants[named[-1]] = np.array(value, np.int64)
        node = helper.make_node(kind, named, [next(names)])
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        added.setdefault(before.output[0], []).append(node)
        return node.output[0]

    # The fast convolution wants input channels in fours, so read 4 pixels as one of 12 channels.
    first = graph.node[0]
    first.input[0] = op(first, "Reshape", first.input[0], [0, 0, -1, 12])
    stem = next(node for node in graph.node if node.op_type == "Conv")
    weights = makers[stem.input[1]].input[0]
    constants[weights] = constants[weights].transpose(0, 3, 1, 2).reshape(-1, 12, 4, 1)
    for attribute in stem.attribute:
        if attribute.name in ("kernel_shape", "strides"):
            attribute.ints[1] = 1

    # Resize copies a byte at a time; Concat copies whole pixels, then whole rows.
    ranks = []
    for resize in [node for node in graph.node if node.op_type == "Resize"]:
        small = makers[resize.input[0]]  # a DequantizeLinear, on the same grid as the result
        pixels = op(resize, "Transpose", small.input[0], perm=TO_NHWC)
        # With a fifth axis, ONNX Runtime leaves these steps channels last, like their neighbours,
        pixels = op(resize, "Reshape", pixels, [0, 0, 0, 1, -1])
        size = op(resize, "Gather", op(resize, "Shape", pixels), [0, 1, 2, 4])
        wide = op(resize, "Concat", pixels, pixels, axis=3)
        tall = op(resize, "Concat", wide, wide, axis=2)
        large = op(resize, "Reshape", tall, op(resize, "Mul", size, [1, 2, 2, 1]))
        # provided that it knows the result's rank.
        ranks.append(helper.make_tensor_value_info(large, onnx.TensorProto.UINT8, [None] * 4))
        quantise = next(node for node in graph.node if resize.output[0] in node.input)
        result = op(resize, "Transpose", large, perm=TO_NCHW)
        quantise.CopyFrom(helper.make_node("Identity", [result], quantise.output))

    needed, nodes = {output.name for output in graph.output}, []
    for node in reversed([n for old in graph.node for n in (*added.get(old.output[0], ()), old)]):
        if node.output[0] in needed:
            needed.update(node.input)
            nodes.append(node)
    tensors = [numpy_helper.from_array(v, name) for name, v in constants.items() if name in needed]
    graph.CopyFrom(helper.make_graph(nodes[::-1], graph.name, graph.input, graph.output, tensors))
    graph.value_info.extend(ranks)
