"""With the packages of requirements-neighbours.txt."""

import itertools
from collections import UserDict

import numpy as np
import pytest

import tannin as ov

torch = pytest.importorskip("torch")


class Mixer(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layers = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Dropout(), torch.nn.GELU())

    def forward(self, x, gain):
        return self.layers(x) * gain


def test_a_module_converts_with_dynamic_axes():
    torch.manual_seed(0)
    module = Mixer()
    model = ov.convert_model(module, {"x": torch.rand(2, 4), "gain": np.ones(8, np.float32)}, input={"x": [-1, 4]})
    assert module.training
    x, gain = torch.rand(5, 4), torch.rand(8)
    results = ov.compile_model(model, "CPU")({"x": x, "gain": gain})
    np.testing.assert_allclose(results[0], module.eval()(x, gain).detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("example", "shapes"),
    [
        (None, [("x", [-1, 4], np.float32), ("gain", [8])]),
        (None, [[-1, 4], ov.Shape([8])]),
        ([torch.rand(1, 4), torch.rand(8)], [-1, 4]),
        (UserDict(gain=torch.rand(8), x=torch.rand(2, 4)), {"x": ("[1..9,4]", ov.Type.f64)}),
    ],
)
@pytest.mark.parametrize("is_script", [False, True])
def test_inputs_are_described_as_for_openvino(example, shapes, is_script):
    module = Mixer().eval()
    x, gain = torch.rand(5, 4), torch.rand(8)
    model = ov.convert_model(torch.jit.trace(module, (x, gain)) if is_script else module, example, shapes)
    results = ov.compile_model(model, "CPU")({"x": x, "gain": gain})
    np.testing.assert_allclose(results[0], module(x, gain).detach(), atol=1e-6)


def test_dlpack_shares_both_ways():
    original = torch.zeros(2, 3, dtype=torch.bfloat16).T
    tensor = ov.Tensor(original, shared_memory=True)
    torch.from_dlpack(tensor)[2, 0] = 1.5
    assert tensor.element_type == ov.Type.bf16
    assert original[2, 0] == 1.5


@pytest.mark.parametrize("order", list(itertools.permutations(["tannin", "openvino", "torch, cv2"])))
def test_neighbours_work_in_any_order_and_keep_their_threads(output_of, order):
    pytest.importorskip("cv2")
    pytest.importorskip("openvino")
    program = """
        threads = torch.get_num_threads(), cv2.getNumThreads()
        picture = cv2.resize(cv2.imread(DIGITS.replace("model.xml", "7.png"), 0), (28, 28))[None, None]
        for package in (tannin, openvino):
            print(torch.tensor(package.Core().compile_model(DIGITS, "CPU")(picture)[0]).argmax().item())
        assert threads == (torch.get_num_threads(), cv2.getNumThreads())
    """
    assert output_of(program, "import " + ", ".join(order)).split() == ["7", "7"]
