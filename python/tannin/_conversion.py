import io
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tannin._core import CompiledModel, Core, Model, PartialShape, Shape, Type
from tannin.preprocess import PrePostProcessor


def compile_model(model: Any, device_name: str = "AUTO", config: dict[str, Any] | None = None) -> CompiledModel:
    """Compiles a Model, or the file at a path, with a Core of its own."""
    return Core().compile_model(model, device_name, config)


def convert_model(
    input_model: Any, example_input: Any = None, input: Any = None, share_weights: bool = True, **export_options: Any
) -> Model:
    """Makes a Model of a PyTorch module, by PyTorch's ONNX exporter, or of an ONNX or IR file.

    `example_input` is a tensor, a list or tuple of them, or a dict of them by argument name. The model has their
    shapes, unless `input` gives others, with -1 for a dynamic axis. `input` is a shape, a tuple of any of a name, a
    shape and a type, a list of either, or a dict of either by name. `export_options` go to `torch.onnx.export`.
    `share_weights` has no effect: the model never refers to the module.
    """
    wanted = _inputs(input)
    if isinstance(input_model, str | os.PathLike | bytes | io.BytesIO):
        model = Core().read_model(input_model)
    else:
        model = _export(input_model, example_input, wanted, export_options)
    model.reshape({each.key: each.shape for each in wanted if each.shape is not None})
    if typed := [each for each in wanted if each.type is not None]:
        processor = PrePostProcessor(model)
        for each in typed:
            processor.input(each.key).tensor().set_element_type(each.type)
        processor.build()
    return model


class _Input(NamedTuple):
    key: int | str
    shape: PartialShape | None = None
    type: Type | None = None


def _is_shape(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return not any(isinstance(size, str | type | Type | np.dtype) or _is_shape(size) for size in value)
    return isinstance(value, Shape | PartialShape)


def _input(key: int | str, description: Any) -> _Input:
    result = _Input(key)
    for part in description if isinstance(description, tuple) and not _is_shape(description) else [description]:
        if isinstance(part, str) and not part.startswith("["):
            result = result._replace(key=part)
        elif isinstance(part, type | Type | np.dtype):
            result = result._replace(type=Type(part))
        else:
            result = result._replace(shape=PartialShape(part))
    return result


def _inputs(descriptions: Any) -> list[_Input]:
    if descriptions is None:
        return []
    if isinstance(descriptions, Mapping):
        return [_input(*entry) for entry in descriptions.items()]
    is_list = isinstance(descriptions, list | tuple) and all(
        isinstance(each, list | tuple | Shape | PartialShape) for each in descriptions
    )
    return [_input(*entry) for entry in enumerate(descriptions if is_list else [descriptions])]


def _example(wanted: list[_Input]) -> Any:
    """Zeros. The exporter takes a size of 1 as fixed, so a dynamic axis gets at least 2."""
    arrays = {}
    for key, shape, kind in wanted:
        if shape is None:
            raise TypeError(f"convert_model needs an example_input, or a shape for the input {key!r}.")
        sizes = [size.min_length if size.is_static else max(size.min_length, 2) for size in shape]
        arrays[key] = np.zeros(sizes, np.float32 if kind is None else kind.to_dtype())
    return arrays if all(isinstance(key, str) for key in arrays) else list(arrays.values())


def _export(module: Any, example: Any, wanted: list[_Input], options: dict[str, Any]) -> Model:
    import inspect
    import tempfile
    from pathlib import Path

    try:
        import onnxscript  # noqa: F401 - the exporter needs it.
        import torch
    except ImportError as error:
        raise ImportError(f"convert_model needs {error.name}. Install it with: pip install 'tannin[torch]'") from error
    if not isinstance(module, torch.nn.Module) or (example is None and not wanted):
        raise TypeError("convert_model takes a path, or a torch.nn.Module and an example_input.")

    example = _example(wanted) if example is None else example
    names = list(example) if isinstance(example, Mapping) else []
    listed = example.values() if names else example if isinstance(example, list | tuple) else [example]
    values = [torch.from_numpy(value) if isinstance(value, np.ndarray) else value for value in listed]
    arguments, keywords = ((), dict(zip(names, values, strict=True))) if names else (tuple(values), {})

    # Only the older exporter takes TorchScript, and it is told the inputs' names.
    is_script = isinstance(module, torch.jit.ScriptModule)
    if is_script:
        names = [argument.name for argument in module.forward.schema.arguments[1:]][: len(values)]
        values = [keywords[name] for name in names] if keywords else values
        arguments, keywords = tuple(values), {}
    names = names or list(inspect.signature(module.forward).parameters)

    # An axis that is to differ from the example's must be dynamic while the module is traced.
    axes = {}
    for key, shape, _ in wanted:
        if isinstance(key, str) and key not in names:
            raise ValueError(f"The module has no input called {key!r}. It takes {', '.join(names)}.")
        if shape is not None:
            position = key if isinstance(key, int) else names.index(key)
            sizes = zip(shape, values[position].shape, strict=True)
            axes[position] = [axis for axis, (size, traced) in enumerate(sizes) if size != traced]
    defaults: dict[str, Any] = {"dynamo": not is_script, "verbose": False}
    if is_script:
        dynamic = {names[i]: {axis: f"{names[i]}_{axis}" for axis in axes[i]} for i in axes}
        defaults |= {"input_names": names, "dynamic_axes": dynamic}
    elif axes:
        defaults["dynamic_shapes"] = torch.export.ShapesCollection()
        for position in axes:
            defaults["dynamic_shapes"][values[position]] = dict.fromkeys(axes[position], torch.export.Dim.AUTO)

    modes = {part: part.training for part in module.modules()}
    # A Model keeps its weights file open, so the folder may go.
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        try:
            torch.onnx.export(module.eval(), arguments, str(path), kwargs=keywords, **defaults | options)
        finally:
            for part, mode in modes.items():
                part.training = mode
        return Core().read_model(path)
