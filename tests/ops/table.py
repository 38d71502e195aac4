"""The notation of cases.py: a case is one IR layer with its inputs."""

from dataclasses import dataclass, replace

import numpy as np

TYPES = {
    "f32": np.float32,
    "f16": np.float16,
    "i64": np.int64,
    "i32": np.int32,
    "i8": np.int8,
    "u8": np.uint8,
    "boolean": np.bool_,
}


@dataclass
class Input:
    """Without `values`, the elements are drawn from [low, high], with two decimals."""

    shape: tuple[int, ...]
    type: str = "f32"
    low: float = -2
    high: float = 2
    values: np.ndarray | None = None
    is_constant: bool = False

    def draw(self, random):
        if self.values is not None:
            return self.values.astype(TYPES[self.type])
        if self.type.startswith("f"):
            return np.asarray(random.uniform(self.low, self.high, self.shape).round(2), TYPES[self.type])
        return random.randint(self.low, self.high + 1, self.shape).astype(TYPES[self.type])


@dataclass
class Case:
    op: str
    opset: int
    inputs: tuple[Input, ...]
    outputs: int
    xml: str
    # Where OpenVINO departs from the op's specification, or cannot run it: the answers, as a function of the inputs.
    answer: object = None


CASES: list[Case] = []


def case(name, *inputs, outputs=1, body="", answer=None, **attributes):
    """`name` is the op and its opset, as in "Pad-12"."""
    op, opset = name.split("-")
    texts = {key: ",".join(map(str, v)) if isinstance(v, list) else str(v) for key, v in attributes.items()}
    data = "".join(f' {key.replace("exclude_pad", "exclude-pad")}="{text}"' for key, text in texts.items())
    CASES.append(Case(op, int(opset), inputs, outputs, f"<data{data}/>{body}", answer))


@dataclass
class OnnxCase:
    op: str
    opset: int
    inputs: tuple[Input | None, ...]
    outputs: int
    attributes: dict
    # The standard's reference implementation answers in place of ONNX Runtime.
    by_standard: bool


ONNX_CASES: list[OnnxCase] = []


def onnx_case(name, *inputs, outputs=1, by_standard=False, **attributes):
    """`name` is the op, with its domain and opset unless they are the usual ones. An input that is None is left out."""
    op, _, opset = name.partition("-")
    ONNX_CASES.append(OnnxCase(op, int(opset or 22), inputs, outputs, attributes, by_standard))


def x(*shape, low=-2, high=2, type="f32"):
    return Input(shape, type, low, high)


def ints(*shape, low=-9, high=9, type="i32"):
    return Input(shape, type, low, high)


def flags(*shape):
    return Input(shape, "boolean", 0, 1)


def given(values, type=None):
    array = np.array(values)
    kind = {"f": "f32", "b": "boolean"}.get(array.dtype.kind, "i64")
    return Input(array.shape, type or kind, values=array)


def const(values, type=None):
    return replace(values if isinstance(values, Input) else given(values, type), is_constant=True)


def weights(*shape, low=-1, high=1):
    return const(x(*shape, low=low, high=high))


def layer(id, op, opset, inputs, outputs, xml=""):
    """Input ports have the ids from 0 on, and output ports the ones after them."""
    ports = [f'<port id="{i}" precision="UNSPECIFIED"/>' for i in range(inputs + outputs)]
    return (
        f'<layer id="{id}" name="{op}{id}" type="{op}" version="opset{opset}">{xml}'
        f"<input>{''.join(ports[:inputs])}</input><output>{''.join(ports[inputs:])}</output></layer>"
    )


def edge(source, source_port, target, target_port):
    return f'<edge from-layer="{source}" from-port="{source_port}" to-layer="{target}" to-port="{target_port}"/>'


def body(tag, *nodes):
    """Each node is a parameter such as "f32 2,3", or an op and the positions of the nodes that it reads."""
    layers, edges = "", ""
    for id, node in enumerate(nodes):
        if isinstance(node, str):
            type, shape = node.split(" ")
            layers += layer(id, "Parameter", 1, 0, 1, f'<data element_type="{type}" shape="{shape}"/>')
            continue
        layers += layer(id, node[0], 1, len(node) - 1, int(node[0] != "Result"))
        for port, source in enumerate(node[1:]):
            edges += edge(source, 0 if isinstance(nodes[source], str) else len(nodes[source]) - 1, id, port)
    return f"<{tag}><layers>{layers}</layers><edges>{edges}</edges></{tag}>"


def port_map(tag, inputs, outputs):
    """Each entry is (the layer's port, the body's node, other attributes...)."""
    entries = [
        f'<{side} external_port_id="{port}" internal_layer_id="{node}" {" ".join(rest)}/>'
        for side, listed in (("input", inputs), ("output", outputs))
        for port, node, *rest in listed
    ]
    return f"<{tag}>{''.join(entries)}</{tag}>"
