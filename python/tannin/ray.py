"""Runs a model in Ray's actors. Each compiles it once, and keeps to the CPUs or the GPU that Ray gave it."""

import asyncio
from collections.abc import Mapping
from typing import Any

import numpy as np
import ray

from tannin._core import Core


class Predictor:
    """For `Dataset.map_batches(Predictor, fn_constructor_args=[model], ...)`, or to use in an actor of one's own.

    `model` is a Model, or a path that every node can read. Its inputs need a dynamic first axis, since batches differ
    in size. Each input is taken from the column of its name, or from the one that `columns` gives for that name. The
    result has the other columns, and one for each output.
    """

    def __init__(
        self, model: Any, config: Mapping[str, Any] | None = None, columns: Mapping[str, str] | None = None
    ) -> None:
        core = Core()
        device, limits = _assigned_device(core)
        self.compiled = core.compile_model(model, device, limits | dict(config or {}))
        self._columns = dict(columns or {})

    def __call__(self, batch: Mapping[str, Any]) -> dict[str, Any]:
        sources = []
        for port in self.compiled.inputs:
            wanted = [self._columns.get(name, name) for name in sorted(port.names)]
            if not any(column in batch for column in wanted):
                raise KeyError(f"The input {port} needs one of the columns {wanted}, but the batch has {list(batch)}.")
            sources.append(next(column for column in wanted if column in batch))
        results = self.compiled([np.asarray(batch[column]) for column in sources])
        rest = {column: values for column, values in batch.items() if column not in sources}
        return rest | {min(port.names, default=f"output_{i}"): results[i] for i, port in enumerate(results)}


def deployment(model: Any, config: Mapping[str, Any] | None = None, **options: Any) -> Any:
    """An application for `ray.serve.run`. `options`, such as num_replicas, go to `ray.serve.deployment`.

    Its handle's `predict` takes and gives a dict of arrays by name. Over HTTP, the same is posted as JSON.
    """
    from ray import serve

    return serve.deployment(**options)(_Replica).bind(model, config)


class _Replica:
    def __init__(self, model: Any, config: Mapping[str, Any] | None) -> None:
        self._predictor = Predictor(model, config)

    async def predict(self, inputs: Mapping[str, Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self._predictor, inputs)

    async def __call__(self, request: Any) -> Any:
        from starlette.responses import JSONResponse

        try:
            outputs = await self.predict(dict(await request.json()))
        except (KeyError, RuntimeError, TypeError, ValueError, OverflowError) as error:
            return JSONResponse({"error": str(error)}, status_code=400)
        return {name: np.asarray(values).tolist() for name, values in outputs.items()}


def _assigned_device(core: Core) -> tuple[str, dict[str, Any]]:
    assigned = ray.get_gpu_ids()
    if not assigned:
        cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
        return "CPU", {"INFERENCE_NUM_THREADS": max(1, int(cpus))}
    # Some OpenCL drivers hide the GPUs that Ray has not assigned, and others list all.
    listed = [name for name in core.available_devices if name.startswith("GPU")]
    return ("GPU" if len(listed) <= len(assigned) else f"GPU.{assigned[0]}"), {}
