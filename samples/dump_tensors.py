"""Exports a PyTorch model, and dumps every tensor of one run under the name that the exported file gives it.

    python dump_tensors.py
    tannin compare -m model.onnx --baseline tensors.npz

The names also hold in an IR that is converted from model.onnx. It needs torch and onnxscript.
"""

import numpy
import torch


def export_and_dump(model: torch.nn.Module, inputs: tuple[torch.Tensor, ...], onnx_path: str, npz_path: str) -> None:
    exported = torch.onnx.export(model.eval(), inputs, dynamo=True)
    exported.save(onnx_path)
    # The exporter names each tensor after the node of this graph that gives it.
    interpreter = torch.fx.Interpreter(exported.exported_program.module(), garbage_collect_values=False)
    with torch.no_grad():
        interpreter.run(*inputs)
    tensors = {
        node.name: value.numpy()
        for node, value in interpreter.env.items()
        if isinstance(value, torch.Tensor) and node.op != "get_attr"
    }
    tensors |= {port.name: value.numpy() for port, value in zip(exported.model.graph.inputs, inputs, strict=True)}
    numpy.savez(npz_path, **tensors)


if __name__ == "__main__":
    # Put your own model and inputs here.
    example = torch.nn.Sequential(
        torch.nn.Conv2d(3, 16, 3),
        torch.nn.BatchNorm2d(16),
        torch.nn.ReLU(),
        torch.nn.MaxPool2d(2),
        torch.nn.Flatten(),
        torch.nn.Linear(16 * 15 * 15, 10),
    )
    export_and_dump(example, (torch.randn(1, 3, 32, 32),), "model.onnx", "tensors.npz")
