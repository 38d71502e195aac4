"""Classifies every picture in a folder on Ray, and writes a row for each to Parquet, in a new folder.

python score_folder.py MODEL FOLDER RESULTS [--actors N] [--gpus-each 1]
"""

import argparse
from typing import Any

import ray

import tannin
from tannin.preprocess import PrePostProcessor
from tannin.ray import Predictor


def best_class(batch: dict[str, Any], output: str) -> dict[str, Any]:
    scores = batch[output].reshape(len(batch["path"]), -1)
    return {"path": batch["path"], "label": scores.argmax(1), "score": scores.max(1)}


def score(
    model_path: str, folder: str, results: str, actors: int, gpus_each: float = 0, predictor: type = Predictor
) -> None:
    model = tannin.Core().read_model(model_path)
    _, channels, height, width = map(int, model.input().partial_shape.get_min_shape())
    model.reshape([-1, channels, height, width])
    model.input().set_names({"image"})
    processor = PrePostProcessor(model)
    processor.input().tensor().set_element_type(tannin.Type.u8).set_layout("NHWC" if channels == 3 else "NHW")
    processor.input().model().set_layout("NCHW")
    processor.build()

    pictures = ray.data.read_images(
        folder, size=(height, width), mode="RGB" if channels == 3 else "L", include_paths=True
    )
    scores = pictures.map_batches(
        predictor,
        fn_constructor_args=[model],
        batch_size=16,
        compute=ray.data.ActorPoolStrategy(size=actors),
        num_cpus=1,
        num_gpus=gpus_each,
    )
    rows = scores.map_batches(best_class, fn_args=[model.output().any_name], batch_size=None)
    # Ray would add to the rows of an earlier run.
    rows.write_parquet(results, mode="error")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "folder", "results"):
        parser.add_argument(name)
    parser.add_argument("--actors", type=int, default=1)
    parser.add_argument("--gpus-each", type=float, default=0)
    arguments = parser.parse_args()
    score(arguments.model, arguments.folder, arguments.results, arguments.actors, arguments.gpus_each)
