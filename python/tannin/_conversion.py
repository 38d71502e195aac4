import os
from typing import Any

from numpy import ndarray

from tannin._core import CompiledModel, Core, Model, PartialShape, Shape


def compile_model(model: Any, device_name: str = "AUTO", config: dict[str, Any] | None = None) -> CompiledModel:
    """Compiles a Model, or the file at a path, with a Core of its own."""
    return Core().compile_model(model, device_name, config)


def convert_model(input_model: Any, example_input: Any = None, input: Any = None, **export_options: Any) -> Model:
    """Makes a Model of a PyTorch module, by PyTorch's ONNX exporter, or of the ONNX or IR file at a path.

    `example_input` is a tensor, a list or tuple of them, or a dict of them by argument name. The model has their
    shapes, unless `input` gives others: one shape, a list of them, or a dict by name, with -1 for a dynamic axis.
    `export_options` go to `torch.onnx.export`.
    """
    if isinstance(input_model, str | os.PathLike):
        model = Core().read_model(input_model)
    else:
        model = _export(input_model, example_input, _shapes_by_input(input), export_options)
    if input is not None:
        model.reshape(_shapes_by_input(input))
    return model


def _shapes_by_input(shapes: Any) -> dict[int | str, Any]:
    if shapes is None or isinstance(shapes, dict):
        return shapes or {}
    is_list = isinstance(shapes, list | tuple) and all(
        isinstance(each, list | tuple | Shape | PartialShape) for each in shapes
    )
    return dict(enumerate(shapes)) if is_list else {0: shapes}


def _export(module: Any, example: Any, shapes: dict[int | str, Any], options: dict[str, Any]) -> Model:
    import tempfile
    from pathlib import Path

    try:
        import onnxscript  # noqa: F401 - the exporter needs it.
        import torch
    except ImportError as error:
        raise ImportError(f"convert_model needs {error.name}. Install it with: pip install 'tannin[torch]'") from error
    if not isinstance(module, torch.nn.Module) or example is None:
        raise TypeError("convert_model takes a path, or a torch.nn.Module and an example_input.")

    def as_tensor(value: Any) -> Any:
        return torch.from_numpy(value) if isinstance(value, ndarray) else value

    names = list(example) if isinstance(example, dict) else []
    listed = example.values() if names else example if isinstance(example, list | tuple) else [example]
    values = [as_tensor(value) for value in listed]
    if shapes:
        import inspect

        # An axis that is to differ from the example's must be dynamic while the module is traced.
        keys = names or list(inspect.signature(module.forward).parameters)
        axes = torch.export.ShapesCollection()
        for key, shape in shapes.items():
            value = values[key if isinstance(key, int) else keys.index(key)]
            sizes = zip(PartialShape(shape), value.shape, strict=True)
            axes[value] = {axis: torch.export.Dim.AUTO for axis, (wanted, size) in enumerate(sizes) if wanted != size}
        options.setdefault("dynamic_shapes", axes)
    arguments, keywords = ((), dict(zip(names, values, strict=True))) if names else (tuple(values), {})

    modes = {part: part.training for part in module.modules()}
    # A Model keeps its weights file open, so the folder may go.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        try:
            torch.onnx.export(
                module.eval(), arguments, path, kwargs=keywords, **{"dynamo": True, "verbose": False} | options
            )
        finally:
            for part, mode in modes.items():
                part.training = mode
        return Core().read_model(path)
