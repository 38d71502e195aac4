"""A Model pickles as its IR, and a CompiledModel as its export, which is compiled again where it is loaded."""

import copyreg
from typing import Any

from tannin._core import CompiledModel, Core, Model, serialize


def _read(xml: bytes, weights: bytes) -> Model:
    return Core().read_model(xml, weights)


def _import(blob: bytes, device: str) -> CompiledModel:
    return Core().import_model(blob, device)


def _reduce_model(model: Model) -> tuple[Any, ...]:
    import tempfile
    from pathlib import Path

    with tempfile.TemporaryDirectory() as folder:
        xml = Path(folder, "model.xml")
        serialize(model, xml)
        return _read, (xml.read_bytes(), xml.with_suffix(".bin").read_bytes())


def _reduce_compiled(model: CompiledModel) -> tuple[Any, ...]:
    devices = model.get_property("EXECUTION_DEVICES")
    return _import, (model.export_model().getvalue(), devices[0] if len(devices) == 1 else "MULTI:" + ",".join(devices))


def register() -> None:
    copyreg.pickle(Model, _reduce_model)
    copyreg.pickle(CompiledModel, _reduce_compiled)
