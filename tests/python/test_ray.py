"""With the packages of requirements-neighbours.txt."""

import importlib
import json
import os
import shutil
import socket
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import numpy as np
import pytest

import tannin as ov

SAMPLES = Path(__file__).resolve().parents[2] / "samples"


@pytest.fixture(scope="module")
def ray():
    # A short path, since sockets go under it.
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        # Without this file, Ray asks cloud metadata services where it runs, even when it is to report nothing.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        patch.setenv("HOME", home)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Despite its name, this keeps Ray to the loopback address on Linux too.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        # By default its workers yield to everything else, and on a busy machine time out while they start.
        patch.setenv("RAY_worker_niceness", "0")
        patch.setenv("PYTHONPATH", str(SAMPLES), prepend=os.pathsep)
        patch.syspath_prepend(SAMPLES)
        assert "ray" not in sys.modules, "Ray reads these settings when it is imported."
        ray = pytest.importorskip("ray")
        ray.init(
            "local", num_cpus=3, num_gpus=1, include_dashboard=False, object_store_memory=200 << 20, _temp_dir=home
        )
        try:
            assert ray.util.get_node_ip_address() == "127.0.0.1"
            yield ray
        finally:
            ray.shutdown()


def test_every_row_comes_out_once_though_a_worker_dies(ray, digits, tmp_path):
    import pyarrow.parquet

    from tannin.ray import Predictor

    class Mortal(Predictor):
        def __call__(self, batch):
            if any(path.endswith("/57.png") for path in batch["path"]) and not (tmp_path / "died").exists():
                (tmp_path / "died").touch()
                os.kill(os.getpid(), 9)
            return super().__call__(batch)

    (tmp_path / "pictures").mkdir()
    for number in range(100):
        shutil.copy(digits.with_name(f"{number % 10}.png"), tmp_path / "pictures" / f"{number}.png")
    sample = importlib.import_module("score_folder")
    sample.score(str(digits), str(tmp_path / "pictures"), str(tmp_path / "results"), actors=2, predictor=Mortal)
    rows = pyarrow.parquet.read_table(tmp_path / "results").to_pylist()
    assert (tmp_path / "died").exists()
    assert sorted((int(Path(row["path"]).stem), row["label"]) for row in rows) == [(i, i % 10) for i in range(100)]


def test_an_actor_keeps_to_what_it_was_given(ray, model):
    from tannin.ray import Predictor

    def setting(model, key):
        return Predictor(model).compiled.get_property(key)

    ask = ray.remote(setting)
    assert ray.get(ask.options(num_cpus=3).remote(model("pair"), "INFERENCE_NUM_THREADS")) == 3
    assert ray.get(ask.options(num_cpus=0.5).remote(model("pair"), "INFERENCE_NUM_THREADS")) == 1
    if "GPU" in ov.Core().available_devices:
        assert ray.get(ask.options(num_gpus=1).remote(model("pair"), "EXECUTION_DEVICES")) == ["GPU"]


def test_a_deployment_answers_handles_and_http(ray, model):
    from ray import serve

    from tannin.ray import deployment

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve.start(http_options={"host": "127.0.0.1", "port": port})
    try:
        handle = serve.run(deployment(model("pair")))
        threes = np.full((2, 3), 3.0)
        assert handle.predict.remote({"a": threes, "b": threes}).result()["product"].max() == 9

        def post(inputs):
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return json.load(opener.open(f"http://127.0.0.1:{port}/", json.dumps(inputs).encode()))

        assert post({"x": threes.tolist(), "b": threes.tolist()})["positive"] == [[6] * 3] * 2
        with pytest.raises(urllib.error.HTTPError, match="400"):
            post({"a": [1], "b": [2]})
    finally:
        serve.shutdown()
