"""Rewriting the steps of an 8-bit network that ONNX Runtime does slowly.

It runs 8-bit convolutions with channels last, so the transposes added here cancel with its own.
"""

from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from retivas.arrays import Array

_TO_LAST, _TO_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
_INPUT_STEP, _INPUT_ZERO = np.float32(1 / 32), np.uint8(128)
"""Inputs are masks and compressed contrasts, so they lie between -4 and 4."""
_LARGEST_WEIGHT = 63  # Weights of 7 bits cannot overflow on processors that lack VNNI.
_VECTOR = 16  # The columns of a matrix product that are computed at once.


def with_channels_last(model: onnx.ModelProto) -> onnx.ModelProto:
    """Nearly the same function, for a batch of one. The model is changed in place.

    Its first and last convolutions must be in floating point. Their weights are rounded here.
    """
    graph, builder = model.graph, _Builder(model.graph)
    stem, *_, head = (node for node in graph.node if node.op_type == "Conv")
    rewrites = {stem.output[0]: builder.stem, head.output[0]: builder.head}
    for node in graph.node:
        rewrite = builder.doubling if node.op_type == "Resize" else rewrites.get(node.output[0])
        if rewrite:
            rewrite(node)
            builder.nodes[-1].output[0] = node.output[0]
        else:
            builder.nodes.append(node)
    used = {name for node in builder.nodes for name in node.input} | {graph.output[0].name}
    kept = [node for node in builder.nodes if node.output[0] in used]
    del graph.node[:]
    graph.node.extend(kept)
    for tensor in [tensor for tensor in graph.initializer if tensor.name not in used]:
        graph.initializer.remove(tensor)
    return model


class _Builder:
    """The new graph's nodes. Each rewrite adds some, of which the last gives the old output."""

    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._constants = {t.name: numpy_helper.to_array(t) for t in graph.initializer}
        self._maker = {node.output[0]: node for node in graph.node}
        self.nodes: list[onnx.NodeProto] = []

    def stem(self, node: onnx.NodeProto) -> None:
        """The kernel is slow on few channels, so each becomes four at half the size."""
        add, (weight, bias) = self._add, self._parameters(node)
        outputs, channels, side = len(weight), weight.shape[1], weight.shape[2] // 2
        sizes = (a for a in node.attribute if a.name in ("strides", "pads"))
        shape = {attribute.name: [size // 2 for size in attribute.ints] for attribute in sizes}
        x = add("QuantizeLinear", node.input[0], _INPUT_STEP, _INPUT_ZERO)
        x = add("Reshape", add("Transpose", x, perm=_TO_LAST), [0, 0, 1, -1])
        x = add("Reshape", add("Reshape", x, [1, -1, 2, 0]), [0, 0, 0, -1, 2 * channels])
        x = add("Reshape", add("Transpose", x, perm=[0, 1, 3, 2, 4]), [0, 0, 0, 4 * channels])
        x = add("Transpose", x, perm=_TO_FIRST)
        blocks = weight.reshape(outputs, channels, side, 2, side, 2).transpose(0, 3, 5, 1, 2, 4)
        integers, steps = _rounded(blocks.reshape(outputs, -1, side, side))
        offsets = np.round(bias / (steps * _INPUT_STEP)).astype(np.int32)
        add(
            "Conv",
            add("DequantizeLinear", x, _INPUT_STEP, _INPUT_ZERO),
            add("DequantizeLinear", integers, steps, np.zeros(len(steps), np.int8), axis=0),
            add("DequantizeLinear", offsets, steps * _INPUT_STEP, axis=0),
            **shape,
        )

    def doubling(self, node: onnx.NodeProto) -> None:
        """Each pixel twice, in each of two rows: whole blocks are copied."""
        add, maker = self._add, self._maker
        integers, *scaling = maker[node.input[0]].input
        convolution = maker[maker[integers].input[0]]
        channels = len(self._constants[maker[convolution.input[1]].input[0]])
        x = add("Transpose", integers, perm=_TO_LAST)
        x = add("Tile", add("Reshape", x, [-1, 1, 0, 0]), [1, 2, 1, 2])
        x = add("Reshape", add("Reshape", x, [1, -1, 0, 0]), [0, 0, -1, channels])
        add("DequantizeLinear", add("Transpose", x, perm=_TO_FIRST), *scaling)

    def head(self, node: onnx.NodeProto) -> None:
        """A matrix product whose sums are not rounded. It takes a few pixels at once."""
        add, (weight, bias) = self._add, self._parameters(node)
        x, step, zero = self._maker[node.input[0]].input
        integers, steps = _rounded(weight[:, :, 0, 0])
        pixels = max(1, _VECTOR // len(weight)) if _VECTOR % len(weight) == 0 else 1
        matrix = np.kron(np.eye(pixels, dtype=np.int8), integers.T)
        x = add("Reshape", add("Transpose", x, perm=_TO_LAST), [0, 0, -1, len(matrix)])
        x = add("Cast", add("MatMulInteger", x, matrix, zero), to=onnx.TensorProto.FLOAT)
        x = add("Transpose", add("Reshape", x, [0, 0, -1, len(weight)]), perm=_TO_FIRST)
        scales = steps * self._constants[step]
        add("Add", add("Mul", x, scales[:, None, None]), bias[:, None, None])

    def _parameters(self, convolution: onnx.NodeProto) -> list[Array]:
        return [self._constants[name] for name in convolution.input[1:]]

    def _add(
        self, kind: str, *inputs: str | Array | np.generic | list[int], **attributes: Any
    ) -> str:
        name, names = f"step_{len(self.nodes)}", []
        for number, value in enumerate(inputs):
            names.append(value if isinstance(value, str) else f"{name}_{number}")
            if not isinstance(value, str):
                array = np.array(value, np.int64 if isinstance(value, list) else None)
                self._graph.initializer.append(numpy_helper.from_array(array, names[-1]))
        self.nodes.append(onnx.helper.make_node(kind, names, [name], **attributes))
        return name


def _rounded(weight: Array) -> tuple[Array, Array]:
    """Whole numbers, and the size of their step for each output."""
    rows = weight.reshape(len(weight), -1)
    steps = np.maximum(np.abs(rows).max(axis=1), 1e-4) / np.float32(_LARGEST_WEIGHT)
    return np.round(rows / steps[:, None]).astype(np.int8).reshape(weight.shape), steps
