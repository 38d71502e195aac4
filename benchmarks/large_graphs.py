"""Times reading, compiling and a first run for graphs of 10,000 and 100,000 nodes, in several forms."""

import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

import engines

WIDTH = 16


class Builder:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.random = np.random.default_rng(0)

    def add(self, op: str, *inputs: str) -> str:
        self.nodes.append(helper.make_node(op, list(inputs), [f"t{len(self.nodes)}"]))
        return str(self.nodes[-1].output[0])

    def layer(self, x: str) -> str:
        values = self.random.uniform(-0.3, 0.3, (WIDTH, WIDTH)).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"w{len(self.weights)}"))
        return self.add("Tanh", self.add("MatMul", x, self.weights[-1].name))


def residual(graph: Builder, nodes: int) -> str:
    x = "x"
    for _ in range(nodes // 3):
        x = graph.add("Add", graph.layer(x), x)
    return x


def elementwise(graph: Builder, nodes: int) -> str:
    x = "x"
    for _ in range(nodes // 2):
        x = graph.add("Add", graph.add("Tanh", x), "x")
    return x


def nested_skips(graph: Builder, nodes: int) -> str:
    """A sixth of all tensors are alive at once."""
    skips = ["x"]
    for _ in range(nodes // 5):
        skips.append(graph.layer(skips[-1]))
    x = skips.pop()
    while skips:
        x = graph.add("Add", graph.layer(x), skips.pop())
    return x


def branches(graph: Builder, nodes: int) -> str:
    return graph.add("Sum", *(graph.layer("x") for _ in range(nodes // 2)))


def start_ms(form: Callable[[Builder, int], str], nodes: int) -> float:
    graph = Builder()
    ports = [
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [4, WIDTH])] for name in ("x", form(graph, nodes))
    ]
    body = helper.make_graph(graph.nodes, form.__name__, ports[0], ports[1], graph.weights)
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(helper.make_model(body, opset_imports=[helper.make_opsetid("", 17)]), Path(folder, "model.onnx"))
        inputs = [[np.ones((4, WIDTH), np.float32)]]
        return statistics.median(engines.run("Tannin", Path(folder, "model.onnx"), inputs).start_ms for _ in range(3))


def main() -> None:
    print("| Graph | 10,000 nodes, ms | 100,000 nodes, ms | Ratio |\n|---|---|---|---|")
    for form in (residual, elementwise, nested_skips, branches):
        small, large = start_ms(form, 10_000), start_ms(form, 100_000)
        print(f"| {form.__name__} | {small:,.0f} | {large:,.0f} | {large / small:.1f} |", flush=True)


if __name__ == "__main__":
    main()
