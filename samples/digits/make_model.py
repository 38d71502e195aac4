#!/usr/bin/env python3
"""Trains the demo's digit reader on digits that it draws itself, and writes it as OpenVINO IR beside this script.

It needs torch and pillow, and takes about a minute. It also writes a picture of each digit that training never saw.
"""

import math
import xml.etree.ElementTree as ET
from pathlib import Path

import torch
from PIL import Image
from torch import Tensor, nn

SIDE = 28
Stroke = list[tuple[float, float]]


def arc(x: float, y: float, width: float, height: float, start: float, end: float) -> Stroke:
    """Part of an ellipse, between two angles in degrees. The y axis points down."""
    angles = [math.radians(start + (end - start) * i / 8) for i in range(9)]
    return [(x + width * math.cos(angle), y - height * math.sin(angle)) for angle in angles]


# The path of the pen for each digit, within [-1, 1] on both axes.
STROKES: list[Stroke] = [
    arc(0, 0, 0.55, 1, 90, 270) + arc(0, 0, 0.55, 1, 270, 450),
    [(-0.25, -0.7), (0.05, -1), (0.05, 1)],
    [*arc(0, -0.5, 0.55, 0.5, 160, -30), (-0.6, 1), (0.65, 1)],
    arc(0, -0.55, 0.5, 0.45, 150, -90) + arc(0, 0.45, 0.6, 0.55, 90, -150),
    [(0.3, 1), (0.3, -1), (-0.65, 0.35), (0.7, 0.35)],
    [(0.55, -1), (-0.4, -1), *arc(-0.05, 0.4, 0.6, 0.6, 130, -140)],
    arc(0.3, 0.4, 0.85, 1.4, 85, 180) + arc(0, 0.45, 0.55, 0.55, 180, 530),
    [(-0.6, -1), (0.6, -1), (-0.2, 1)],
    arc(0, -0.55, 0.45, 0.45, -90, 270) + arc(0, 0.45, 0.55, 0.55, 90, -270),
    [*arc(0, -0.5, 0.5, 0.5, 0, 360), (0.4, 0.5), (0.1, 1)],
]


def draw(digit: int, side: int = SIDE) -> Tensor:
    """Dark ink on light paper, from 0 to 255, with a random slant, size, tremor and pen."""
    points = torch.tensor(STROKES[digit])
    points = points + 0.12 * torch.sin(points.flip(1) * 2.5 * torch.rand(2) + 6.3 * torch.rand(2))
    points = points @ (0.62 * torch.eye(2) + 0.09 * torch.randn(2, 2)) + 0.08 * torch.randn(2)
    axis = torch.linspace(-1, 1, side)
    offsets = torch.stack(torch.meshgrid(axis, axis, indexing="xy"), -1)[..., None, :] - points[:-1]
    segments = points[1:] - points[:-1]
    along = ((offsets * segments).sum(-1) / (segments.square().sum(-1) + 1e-9)).clamp(0, 1)
    distance = (offsets - along[..., None] * segments).norm(dim=-1).amin(-1)
    ink = ((0.06 + 0.08 * torch.rand(1) - distance) * side / 2 + 0.5).clamp(0, 1)
    paper, pen = 255 - 50 * torch.rand(1), 70 * torch.rand(1)
    return paper + (pen - paper) * ink


def examples(count: int) -> tuple[Tensor, Tensor]:
    labels = torch.randint(10, (count,))
    images = torch.stack([draw(int(label)) for label in labels])[:, None]
    return images + 6 * torch.randn_like(images), labels


def train() -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in ((1, 16), (16, 32), (32, 48)):
        layers += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)]
    network = nn.Sequential(*layers, nn.Flatten(), nn.Linear(48 * 3 * 3, 10))
    images, labels = examples(12000)
    optimizer = torch.optim.Adam(network.parameters(), 2e-3)
    for _ in range(800):
        batch = torch.randint(len(labels), (48,))
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(1 - images[batch] / 255), labels[batch], label_smoothing=0.02).backward()
        optimizer.step()
    return network


class Writer:
    """Writes a chain of layers. Each takes the output of the one before, and then its constants."""

    def __init__(self) -> None:
        self.net = ET.Element("net", name="digits", version="11")
        self.layers, self.edges = ET.SubElement(self.net, "layers"), ET.SubElement(self.net, "edges")
        self.weights = bytearray()
        self.outputs: list[ET.Element] = []

    def layer(self, op: str, sources: list[int], output: Tensor | None, **data: object) -> int:
        number = len(self.layers)
        layer = ET.SubElement(self.layers, "layer", id=str(number), name=f"{op}_{number}", type=op, version="opset1")
        ET.SubElement(layer, "data", {key: str(value) for key, value in data.items()})
        inputs = ET.SubElement(layer, "input")
        for port, source in enumerate(sources):
            ET.SubElement(inputs, "port", id=str(port)).extend(self.outputs[source].findall("dim"))
            ends = {"from-layer": source, "from-port": self.outputs[source].get("id"), "to-layer": number}
            ET.SubElement(self.edges, "edge", {key: str(value) for key, value in (ends | {"to-port": port}).items()})
        if output is not None:
            precision = "FP32" if output.is_floating_point() else "I64"
            out = ET.SubElement(ET.SubElement(layer, "output"), "port", id=str(len(sources)), precision=precision)
            for size in output.shape:
                ET.SubElement(out, "dim").text = str(size)
            self.outputs.append(out)
        return number

    def constant(self, value: Tensor) -> int:
        contents, offset = value.detach().numpy().tobytes(), len(self.weights)
        self.weights += contents
        kind, shape = "f32" if value.is_floating_point() else "i64", ",".join(map(str, value.shape))
        return self.layer("Const", [], value, element_type=kind, shape=shape, offset=offset, size=len(contents))

    def then(self, op: str, output: Tensor | None, *constants: Tensor, **data: object) -> None:
        self.layer(op, [len(self.layers) - 1, *map(self.constant, constants)], output, **data)


def save(network: nn.Sequential, path: Path) -> None:
    writer, x = Writer(), torch.zeros(1, 1, SIDE, SIDE)
    writer.layer("Parameter", [], x, element_type="f32", shape=f"1,1,{SIDE},{SIDE}")
    writer.outputs[0].set("names", "image")
    writer.then("Multiply", x, torch.tensor(-1 / 255))
    writer.then("Add", x, torch.tensor(1.0))
    for module in network:
        x = module(x)
        if isinstance(module, nn.Conv2d):
            writer.then(
                "Convolution", x, module.weight, strides="1,1", dilations="1,1", pads_begin="1,1", pads_end="1,1"
            )
        elif isinstance(module, nn.Linear):
            writer.then("MatMul", x, module.weight, transpose_a="false", transpose_b="true")
        elif isinstance(module, nn.MaxPool2d):
            writer.then("MaxPool", x, kernel="2,2", strides="2,2", pads_begin="0,0", pads_end="0,0")
        elif isinstance(module, nn.Flatten):
            writer.then("Reshape", x, torch.tensor([0, -1]), special_zero="true")
        else:
            writer.then("Relu", x)
        if isinstance(module, nn.Conv2d | nn.Linear) and module.bias is not None:
            writer.then("Add", x, module.bias.view(1, -1, *[1] * (x.dim() - 2)))
    writer.then("Softmax", x, axis=1)
    writer.outputs[-1].set("names", "probabilities")
    writer.then("Result", None)
    ET.indent(writer.net, "\t")
    ET.ElementTree(writer.net).write(path, xml_declaration=True)
    path.with_suffix(".bin").write_bytes(writer.weights)


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    folder, network = Path(__file__).parent, train()
    images, labels = examples(2000)
    print(f"Right on {(network(1 - images / 255).argmax(1) == labels).float().mean():.1%} of new drawings")
    save(network, folder / "model.xml")
    for digit in range(10):
        Image.fromarray(draw(digit, 2 * SIDE).byte().numpy()).save(folder / f"{digit}.png", optimize=True)


if __name__ == "__main__":
    main()
