"""Reading a small convolutional network in OpenVINO's format, as ONNX.

OpenVINO's own runtime is large, and its package depends on one that reports its use.
"""

import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from face_detection_situated.base.errors import InputError
from face_detection_situated.base.files import read_bytes

MAX_GRAPH_BYTES, MAX_WEIGHT_BYTES = 4 << 20, 64 << 20
OPSET, IR_VERSION = 13, 8
_PLAIN = {"Add": "Add", "Multiply": "Mul", "Sigmoid": "Sigmoid"}
_NUMBER_TYPES = {"f16": "<f2", "f32": "<f4"}


def _integers(text: str) -> list[int]:
    return [int(part) for part in text.split(",") if part.strip()]


class _Graph:
    """The ONNX nodes and constants for the layers so far. A tensor's name is its layer's id."""

    def __init__(self, weights: bytes) -> None:
        self.nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self.constants: dict[str, Any] = {}
        self.shape: list[int] = []
        self.input = self.output = ""
        self._weights = weights

    def add(self, name: str, kind: str, data: dict[str, str], inputs: list[str]) -> None:
        """Add one layer, after those that it reads."""
        if kind == "Parameter":
            self.input, self.shape = name, _integers(data["shape"])
        elif kind == "Result":
            self.output = inputs[0]
        elif kind == "Const":
            shape, number = _integers(data["shape"]), _NUMBER_TYPES[data["element_type"]]
            values = np.frombuffer(self._weights, number, math.prod(shape), int(data["offset"]))
            self.constants[name] = values.reshape(shape)
        elif kind == "Convert":  # of a constant, from 16 bits
            self.constants[name] = self.constants[inputs[0]]
        else:
            operation, inputs, attributes = self._operation(kind, data, inputs)
            self.nodes.append((operation, inputs, name, attributes))

    def _operation(
        self, kind: str, data: dict[str, str], inputs: list[str]
    ) -> tuple[str, list[str], dict[str, Any]]:
        if kind in _PLAIN:
            return _PLAIN[kind], inputs, {}
        if kind == "PReLU":  # with one slope, which ONNX Runtime fuses with the convolution
            return "LeakyRelu", inputs[:1], {"alpha": self.constants[inputs[1]].item()}
        if kind not in {"AvgPool", "Convolution", "GroupConvolution"}:
            raise ValueError(f"it has a layer of the kind {kind}")
        pads = _integers(data["pads_begin"]) + _integers(data["pads_end"])
        window = {"strides": _integers(data["strides"]), "pads": pads}
        if kind == "AvgPool":
            return "AveragePool", inputs, window | {"kernel_shape": _integers(data["kernel"])}
        filters, groups = self.constants[inputs[1]], 1
        if kind == "GroupConvolution":
            groups, inputs = len(filters), [inputs[0], f"{inputs[1]} grouped"]
            self.constants[inputs[1]] = filters.reshape(-1, *filters.shape[2:])
        return "Conv", inputs, window | {"group": groups, "dilations": _integers(data["dilations"])}

    def serialised(self) -> bytes:
        """Return the ONNX file."""
        try:
            from onnx import TensorProto, helper, numpy_helper  # noqa: PLC0415 - an extra
        except ImportError as error:
            # Left to itself pip would upgrade NumPy, which breaks a robot's cv_bridge.
            command = f"pip install onnx numpy=={np.__version__}"
            raise InputError(f"naming people needs one more package: run `{command}`") from error
        used = {name for _, inputs, _, _ in self.nodes for name in inputs}
        graph = helper.make_graph(
            [helper.make_node(kind, ins, [out], **rest) for kind, ins, out, rest in self.nodes],
            "network",
            [helper.make_tensor_value_info(self.input, TensorProto.FLOAT, self.shape)],
            [helper.make_tensor_value_info(self.output, TensorProto.FLOAT, None)],
            [
                numpy_helper.from_array(values.astype(np.float32), name)
                for name, values in self.constants.items()
                if name in used
            ],
        )
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())


def read_weights(path: Path) -> bytes:
    """Return the `.bin` file that belongs to a network's `.xml`."""
    return read_bytes(path.with_suffix(".bin"), MAX_WEIGHT_BYTES)


def read_as_onnx(path: Path) -> bytes:
    """Return the network in an `.xml` file and the `.bin` beside it, as an ONNX file."""
    text = read_bytes(path.with_suffix(".xml"), MAX_GRAPH_BYTES)
    graph = _Graph(read_weights(path))
    try:
        root = ElementTree.fromstring(text)
        sources: dict[str, dict[int, str]] = {}
        for edge in root.iterfind("edges/edge"):
            ports = sources.setdefault(edge.attrib["to-layer"], {})
            ports[int(edge.attrib["to-port"])] = edge.attrib["from-layer"]
        for layer in root.iterfind("layers/layer"):
            name, data = layer.attrib["id"], layer.find("data")
            inputs = [source for _, source in sorted(sources.get(name, {}).items())]
            graph.add(name, layer.attrib["type"], {} if data is None else data.attrib, inputs)
    except (ElementTree.ParseError, KeyError, IndexError, ValueError) as error:
        raise InputError(f"{path} is not an OpenVINO network that can be read: {error}") from error
    return graph.serialised()
