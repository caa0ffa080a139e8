"""Writes the safetensors weights of a timm or torchvision ResNet-18 as an ONNX model."""

import argparse
import json
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
from onnx import helper, numpy_helper

Weights = dict[str, npt.NDArray[np.float32]]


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
    """Collects nodes. Each method returns the name of the value that it computes."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def node(self, op: str, name: str, *inputs: str, **attributes: int | list[int]) -> str:
        node = helper.make_node(op, inputs, [name], name)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        self.nodes.append(node)
        return name

    def conv_norm(self, x: str, conv: str, norm: str, stride: int) -> str:
        side = self.weights[f"{conv}.weight"].shape[-1]
        x = self.node("Conv", conv, x, f"{conv}.weight",
                      kernel_shape=[side] * 2, strides=[stride] * 2, pads=[side // 2] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        return self.node("BatchNormalization", norm, x, *(f"{norm}.{part}" for part in parts))

    def block(self, x: str, name: str, stride: int) -> str:
        y = self.conv_norm(x, f"{name}.conv1", f"{name}.bn1", stride)
        y = self.node("Relu", f"{name}.act1", y)
        y = self.conv_norm(y, f"{name}.conv2", f"{name}.bn2", 1)
        if stride > 1:
            x = self.conv_norm(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return self.node("Relu", f"{name}.act2", self.node("Add", f"{name}.add", x, y))


def resnet18(weights: Weights) -> onnx.ModelProto:
    net = Network(weights)
    x = net.node("Relu", "act1", net.conv_norm("image", "conv1", "bn1", 2))
    x = net.node("MaxPool", "maxpool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for layer, stride in enumerate((1, 2, 2, 2), start=1):
        x = net.block(x, f"layer{layer}.0", stride)
        x = net.block(x, f"layer{layer}.1", 1)
    x = net.node("Flatten", "flatten", net.node("GlobalAveragePool", "pool", x))
    x = net.node("Gemm", "logits", x, "fc.weight", "fc.bias", transB=1)

    graph = helper.make_graph(
        net.nodes, "resnet18",
        [helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info(x, onnx.TensorProto.FLOAT, [1, len(weights["fc.bias"])])],
        [numpy_helper.from_array(values, name) for name, values in weights.items()])
    return helper.make_model(graph, ir_version=7, opset_imports=[helper.make_opsetid("", 13)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", type=Path, help="the .safetensors file to read")
    parser.add_argument("model", type=Path, help="the .onnx file to write")
    args = parser.parse_args()
    try:
        weights = read_safetensors(args.weights)
    except (OSError, ValueError) as error:
        parser.exit(1, f"error: cannot read {args.weights} as safetensors: {error}\n")
    args.model.write_bytes(resnet18(weights).SerializeToString())


if __name__ == "__main__":
    main()
