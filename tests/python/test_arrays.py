import gc
import pickle
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import tannin as ov

ONES = np.ones((2, 3), np.float32)


def test_programs_print_what_they_print_with_openvino(tmp_path):
    folder = Path(__file__).parent
    printed = subprocess.check_output([sys.executable, folder / "drop_in.py", "tannin"], cwd=tmp_path, text=True)
    assert printed == (folder / "expected.txt").read_text()


def test_an_array_keeps_its_memory_when_its_tensor_reallocates_or_goes():
    tensor = ov.Tensor(np.arange(1 << 20))
    view = tensor.data
    tensor.shape = [1 << 21]
    del tensor
    assert view[-1] == (1 << 20) - 1


def test_a_tensor_keeps_a_shared_array_only_as_long_as_it_needs_it():
    array = np.arange(6.0)
    alive = weakref.ref(array)
    tensor = ov.Tensor(array[::2], shared_memory=True)
    del array
    assert np.from_dlpack(tensor).tolist() == np.asarray(tensor).tolist() == [0, 2, 4]
    del tensor
    assert alive() is None


@pytest.mark.parametrize("array", [np.array(3), np.zeros((0, 2), np.float16), np.array([True]), np.ones(2, ">i2")])
def test_tensors_hold_any_numbers(array):
    np.testing.assert_array_equal(ov.Tensor(array).data, array.astype(array.dtype.newbyteorder("=")), strict=True)


@pytest.mark.parametrize("kind", [ov.Type.f32, ov.Type.bf16, ov.Type.u4, ov.Type.boolean])
def test_tensors_pickle(kind):
    tensor = ov.Tensor(kind, [2, 3])
    tensor.data[:] = 1
    twin = pickle.loads(pickle.dumps(tensor))
    assert (twin.element_type, twin.shape, twin.data.tolist()) == (kind, [2, 3], tensor.data.tolist())


def test_the_old_package_name_has_the_modules_too():
    from tannin.runtime.properties.hint import PerformanceMode
    from tannin.runtime.utils.data_helpers import OVDict

    assert (PerformanceMode.LATENCY, OVDict) == (ov.properties.hint.PerformanceMode.LATENCY, ov.OVDict)


def test_what_cannot_be_shared_or_held_is_refused():
    for array in (np.frombuffer(b"1234", np.uint8), np.arange(3)[::-1]):
        with pytest.raises(RuntimeError, match="can be shared"):
            ov.Tensor(array, shared_memory=True)
    with pytest.raises(RuntimeError, match="numbers or booleans"):
        ov.Tensor(np.array(["text"]))
    with pytest.raises(RuntimeError, match="16 bytes"):
        ov.Tensor(np.zeros(3, np.float32), [4], ov.Type.f32)


def test_values_of_the_wrong_type_are_refused(model):
    compiled = ov.compile_model(model("pair"), "CPU")
    for inputs in ([None, ONES], {-1: ONES}):
        with pytest.raises(TypeError):
            compiled(inputs)


def test_bf16_ports_take_floats(model):
    processor = ov.preprocess.PrePostProcessor(model("total"))
    processor.input().tensor().set_element_type(ov.Type.bf16)
    assert ov.compile_model(processor.build(), "CPU")([1.5, 257])[0].tolist() == [1.5, 256]


def test_copying_an_input_never_writes_to_one_that_was_shared(model):
    request = ov.compile_model(model("pair"), "CPU").create_infer_request()
    mine = ONES.copy()
    request.infer([mine, mine], share_inputs=True)
    assert request.infer([ONES * 2, ONES * 3])[1].max() == 6
    assert mine.max() == 1


def test_calls_reuse_only_the_memory_of_results_that_are_gone(model):
    compiled = ov.compile_model(model("pair"), "CPU")
    kept = [compiled([ONES * i, ONES])[1][0] for i in range(5)]
    assert [row[0] for row in kept] == list(range(5))
    assert len({compiled([ONES, ONES])[1].ctypes.data for _ in range(5)}) == 1


@pytest.mark.parametrize("device", ov.Core().available_devices)
def test_many_threads_call_at_once(model, device):
    pair = model("pair")
    pair.reshape({0: [-1, 3], 1: [-1, 3]})
    compiled = ov.compile_model(pair, device)

    def squares(i):
        rows = np.full((1 + i % 7, 3), i, np.float32)
        return np.array_equal(compiled([rows, rows])["product"], rows * rows)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(squares, range(400)))


def test_threads_take_turns_on_a_model_with_state(model):
    compiled = ov.compile_model(model("total"), "CPU")
    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(lambda _: compiled([1, 1])[0][0], range(200))) == list(range(1, 201))


def test_models_pickle(digits):
    model = ov.Core().read_model(digits)
    compiled = ov.compile_model(model, "CPU", {"PERF_COUNT": True})
    picture = np.random.default_rng(0).uniform(0, 255, (1, 1, 28, 28))
    model_again, compiled_again = pickle.loads(pickle.dumps((model, compiled)))
    assert compiled_again.get_property("PERF_COUNT") is True
    for twin in (ov.compile_model(model_again, "CPU"), compiled_again):
        np.testing.assert_array_equal(twin(picture)["probabilities"], compiled(picture)[0])


def test_every_named_key_exists():
    modules = [ov.properties, *(getattr(ov.properties, name) for name in ("device", "gpu", "hint", "log", "streams"))]
    keys = {key for module in modules for key in vars(module).values() if isinstance(key, ov.properties.Key)}
    header = (Path(__file__).parents[2] / "include" / "tannin" / "properties.hpp").read_text()
    assert {key for key in keys if f'"{key}"' not in header} == {"DEVICE_PROPERTIES"}
    assert "streams" in ov.properties.range_for_streams.help


def test_properties_are_plain_values():
    core = ov.runtime.Core()
    assert core.get_property("CPU", "RANGE_FOR_STREAMS")[0] == 1
    if "GPU" in core.available_devices:
        gc.collect()
        assert set(core.get_property("GPU", "GPU_MEMORY_STATISTICS").values()) <= {0}


def test_models_are_inspected_and_compared(digits):
    model = ov.Core().read_model(digits)
    assert ov.analysis.inspect(model).op_counts["Convolution"] == 3
    assert ov.analysis.plan_memory(model).bytes["weights"] > 100_000
    exact = ov.analysis.Configuration(model, "REFERENCE")
    inputs = [np.random.default_rng(0).uniform(0, 255, (1, 1, 28, 28))]
    assert ov.analysis.compare(exact, ov.analysis.Configuration(model), inputs).holds(1e-4)
    rounded = ov.analysis.Configuration(model, config={"INFERENCE_PRECISION_HINT": "bf16"})
    assert ov.analysis.compare(exact, rounded, inputs).first_divergent(1e-4).own_error > 1e-4
