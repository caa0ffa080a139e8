"""Writes the safetensors weights of facebook/detr-resnet-50 as an ONNX model of free size."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

Weights = dict[str, npt.NDArray[np.float32]]

BLOCKS_IN_STAGES = (3, 4, 6, 3)
TRANSFORMER_LAYERS = 6
CHANNELS = 256
HEADS = 8


def read_safetensors(file: Path) -> Weights:
    """Reads the float32 tensors. The file is a header's length, that JSON header, then data."""
    content = memoryview(file.read_bytes())
    data_start = 8 + int.from_bytes(content[:8], "little")
    weights: Weights = {}
    for name, entry in json.loads(bytes(content[8:data_start])).items():
        if entry.get("dtype") == "F32":
            begin, end = (data_start + offset for offset in entry["data_offsets"])
            weights[name] = np.frombuffer(content[begin:end], "<f4").reshape(entry["shape"])
    return weights


class Network:
    """Collects nodes and constants. Each method returns the name of the value that it makes."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, op: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def constant(self, values: npt.ArrayLike, dtype: npt.DTypeLike = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def integers(self, *values: int) -> str:
        return self.constant(values, np.int64)

    def parameters(self, layer: str, *parts: str) -> list[str]:
        return [self.constant(self.weights[f"{layer}.{part}"]) for part in parts]

    def conv_norm(self, x: str, conv: str, norm: str, stride: int = 1) -> str:
        side = self.weights[f"{conv}.weight"].shape[-1]
        x = self.node("Conv", x, *self.parameters(conv, "weight"), name=conv,
                      kernel_shape=[side] * 2, strides=[stride] * 2, pads=[side // 2] * 4)
        statistics = self.parameters(norm, "weight", "bias", "running_mean", "running_var")
        return self.node("BatchNormalization", x, *statistics, name=norm)

    def linear(self, x: str, layer: str, name: str = "") -> str:
        x = self.node("MatMul", x, self.constant(self.weights[f"{layer}.weight"].T), name=layer)
        return self.node("Add", x, *self.parameters(layer, "bias"), name=name)

    def layer_norm(self, x: str, layer: str) -> str:
        return self.node("LayerNormalization", x, *self.parameters(layer, "weight", "bias"),
                         name=layer)


def bottleneck(net: Network, x: str, block: str, stride: int) -> str:
    y = net.node("Relu", net.conv_norm(x, f"{block}.conv1", f"{block}.bn1"))
    y = net.node("Relu", net.conv_norm(y, f"{block}.conv2", f"{block}.bn2", stride))
    y = net.conv_norm(y, f"{block}.conv3", f"{block}.bn3")
    if f"{block}.downsample.0.weight" in net.weights:
        x = net.conv_norm(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
    return net.node("Relu", net.node("Add", x, y))


def resnet50(net: Network, x: str, name: str) -> str:
    x = net.node("Relu", net.conv_norm(x, f"{name}.conv1", f"{name}.bn1", 2))
    x = net.node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, blocks in enumerate(BLOCKS_IN_STAGES, start=1):
        for block in range(blocks):
            stride = 2 if stage > 1 and block == 0 else 1
            x = bottleneck(net, x, f"{name}.layer{stage}.{block}", stride)
    return x


def sine_positions(net: Network, features: str) -> str:
    """Encodes each cell's row and then its column as waves, in [1, cells, CHANNELS]."""
    size = net.node("Shape", features, start=2)
    ones = net.node("ConstantOfShape", net.node("Concat", size, net.integers(1), axis=0),
                    value=numpy_helper.from_array(np.ones(1, np.float32)))
    channels = np.arange(CHANNELS // 2)
    frequencies = net.constant(2 * math.pi / 10000 ** (channels // 2 * 2 / len(channels)))
    # Odd channels are cosines.
    phases = net.constant(channels % 2 * math.pi / 2)
    waves = []
    for axis in (0, 1):
        index = net.node("CumSum", ones, net.constant(axis, np.int64))
        fraction = net.node("Div", index, net.node("ReduceMax", index))
        angles = net.node("Add", net.node("Mul", fraction, frequencies), phases)
        waves.append(net.node("Sin", angles))
    return net.node("Reshape", net.node("Concat", *waves, axis=2), net.integers(1, -1, CHANNELS))


def attention(net: Network, x: str, layer: str, *, queries: str, keys: str, values: str) -> str:
    """Adds what the queries attend to onto x, and normalises the sum."""
    depth = CHANNELS // HEADS

    def heads(tokens: str, projection: str, order: list[int]) -> str:
        tokens = net.linear(tokens, f"{layer}.{projection}")
        return net.node("Transpose", net.node("Reshape", tokens, net.integers(1, -1, HEADS, depth)),
                        perm=order)

    scores = net.node("MatMul", heads(queries, "q_proj", [0, 2, 1, 3]),
                      heads(keys, "k_proj", [0, 2, 3, 1]))
    shares = net.node("Softmax", net.node("Mul", scores, net.constant(depth ** -0.5)))
    y = net.node("MatMul", shares, heads(values, "v_proj", [0, 2, 1, 3]))
    y = net.node("Reshape", net.node("Transpose", y, perm=[0, 2, 1, 3]),
                 net.integers(1, -1, CHANNELS))
    y = net.linear(y, f"{layer}.out_proj")
    return net.layer_norm(net.node("Add", x, y), f"{layer}_layer_norm")


def self_attention(net: Network, x: str, positions: str, layer: str) -> str:
    placed = net.node("Add", x, positions)
    return attention(net, x, f"{layer}.self_attn", queries=placed, keys=placed, values=x)


def feed_forward(net: Network, x: str, layer: str) -> str:
    y = net.linear(net.node("Relu", net.linear(x, f"{layer}.fc1")), f"{layer}.fc2")
    return net.layer_norm(net.node("Add", x, y), f"{layer}.final_layer_norm")


def encoder(net: Network, features: str, positions: str) -> str:
    x = net.node("Conv", features, *net.parameters("model.input_projection", "weight", "bias"))
    x = net.node("Transpose", net.node("Reshape", x, net.integers(1, CHANNELS, -1)), perm=[0, 2, 1])
    for number in range(TRANSFORMER_LAYERS):
        layer = f"model.encoder.layers.{number}"
        x = feed_forward(net, self_attention(net, x, positions, layer), layer)
    return x


def decoder(net: Network, cells: str, positions: str) -> str:
    learnt_queries = net.weights["model.query_position_embeddings.weight"][np.newaxis]
    query_positions = net.constant(learnt_queries)
    placed_cells = net.node("Add", cells, positions)
    x = net.constant(np.zeros_like(learnt_queries))
    for number in range(TRANSFORMER_LAYERS):
        layer = f"model.decoder.layers.{number}"
        x = self_attention(net, x, query_positions, layer)
        x = attention(net, x, f"{layer}.encoder_attn", queries=net.node("Add", x, query_positions),
                      keys=placed_cells, values=cells)
        x = feed_forward(net, x, layer)
    return net.layer_norm(x, "model.decoder.layernorm")


def detr(weights: Weights) -> onnx.ModelProto:
    net = Network(weights)
    features = resnet50(net, "pixel_values", "model.backbone.conv_encoder.model")
    positions = sine_positions(net, features)
    objects = decoder(net, encoder(net, features, positions), positions)
    logits = net.linear(objects, "class_labels_classifier", name="logits")
    x = net.node("Relu", net.linear(objects, "bbox_predictor.layers.0"))
    x = net.node("Relu", net.linear(x, "bbox_predictor.layers.1"))
    boxes = net.node("Sigmoid", net.linear(x, "bbox_predictor.layers.2"), name="pred_boxes")

    def floats(name: str, *shape: int | str) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)

    queries = len(weights["model.query_position_embeddings.weight"])
    classes = len(weights["class_labels_classifier.bias"])
    graph = helper.make_graph(
        net.nodes, "detr", [floats("pixel_values", 1, 3, "height", "width")],
        [floats(logits, 1, queries, classes), floats(boxes, 1, queries, 4)], net.constants)
    return helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="the .safetensors file to read")
    parser.add_argument("model", type=Path, help="the .onnx file to write")
    args = parser.parse_args()
    try:
        weights = read_safetensors(args.weights)
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: cannot read {args.weights} as safetensors: {error}\n")
    try:
        model = detr(weights)
    except KeyError as missing:
        parser.exit(1, f"error: {args.weights} is not DETR with ResNet-50: it lacks {missing}\n")
    args.model.write_bytes(model.SerializeToString())


if __name__ == "__main__":
    main()
