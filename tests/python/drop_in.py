"""Knows nothing of Tannin but its name: `drop_in.py openvino` and `drop_in.py tannin` both print expected.txt."""

import copy
import importlib
import sys
import weakref
from pathlib import Path

import numpy as np

ov = importlib.import_module(sys.argv[1])
preprocess = importlib.import_module(sys.argv[1] + ".preprocess")
props = importlib.import_module(sys.argv[1] + ".properties")
hints = importlib.import_module(sys.argv[1] + ".properties.hint")
types = importlib.import_module(sys.argv[1] + ".utils.types")

TESTS = Path(__file__).resolve().parents[1]
MODELS = TESTS / "drop_in" / "models"
DIGITS = TESTS.parent / "samples" / "digits" / "model.xml"
A = np.array([[1, -2, 3], [-4, 5, -6]], np.float32)
B = np.arange(6, dtype=np.float32).reshape(2, 3)
core = ov.Core()
core.set_property("CPU", {hints.inference_precision: ov.Type.f32})


def show(label, *values):
    print(f"{label}:", *(value.round(2).tolist() if isinstance(value, np.ndarray) else value for value in values))


def outcome(action):
    try:
        action()
    except RuntimeError:
        return "raises RuntimeError"
    except Exception as error:
        return f"raises {type(error).__name__}"
    return "returns"


def try_values():
    shape = ov.Shape([1, 3, 8, 8])
    n, c, *rest = shape
    show("Shape", shape, repr(shape), n, c, rest, shape[-1], shape[2:], shape == [1, 3, 8, 8], list(shape), len(shape))
    show("As NumPy's", np.zeros(shape).shape, tuple(shape))
    partial = ov.PartialShape([-1, ov.Dimension(1, 8), (2, 4), 3])
    show("Partial", partial, repr(partial), partial.is_dynamic, partial.rank, partial[3].get_length(), partial[0])
    show("Bounds", partial.get_min_shape(), partial[1].max_length, partial[3] == 3, ov.PartialShape("1,?"))
    show("Type", ov.Type.f32, ov.Type.u8, ov.Type(np.int64), ov.Type.f16.to_dtype(), ov.Type.bf16.get_type_name())
    show("Layout", ov.Layout("NCHW"), ov.layout_helpers.width_idx(ov.Layout("NHWC")), ov.Layout("NC") == "NC")

    array = A.copy()
    copied, shared = ov.Tensor(array), ov.Tensor(array, shared_memory=True)
    array[0, 0] = 9
    shared.data[1] = 0
    show("Tensor", copied.data, array, copied.shape, copied.element_type, copied.size, copied.byte_size)
    fresh = ov.Tensor(ov.Type.i32, [2, 2])
    fresh.data[:] = 7
    fresh.shape = [1, 3]
    show("Reshaped", fresh.data, fresh.data.dtype, list(fresh.strides), ov.Tensor(np.float32, [4]).shape)


def try_models():
    model = core.read_model(model=MODELS / "pair.xml")
    for port in model.inputs + model.outputs:
        show("Port", port.any_name, sorted(port.names), port.shape, port.partial_shape, port.element_type)
    show("Model", model.friendly_name, model.input("x").get_node().get_friendly_name(), len(model.get_parameters()))
    show("Notes", model.get_rt_info(["author", "name"]).astype(str), model.has_rt_info(["title"]))
    show("Ops", sorted(op.get_type_name() for op in model.get_ordered_ops()))
    model.reshape({"a": [-1, 3], "b": "?,3"})
    show("Dynamic", model.output(0).partial_shape, model.is_dynamic(), outcome(lambda: model.input(0).shape))
    show("Added", [port.any_name for port in model.add_outputs("sum")], len(model.outputs))
    compiled = ov.compile_model(model, "CPU")
    show("Rows", compiled([A[:1], B[:1]])["sum"], compiled([A, B])[2].shape)

    picture = np.arange(784, dtype=np.float32).reshape(1, 1, 28, 28) * 9 % 256
    digits = core.read_model(model=DIGITS.read_bytes(), weights=DIGITS.with_suffix(".bin").read_bytes())
    compiled = core.compile_model(model=digits, device_name="CPU", config={"PERF_COUNT": "YES"})
    ov.save_model(digits, "saved.xml")
    others = core.import_model(compiled.export_model(), "CPU"), core.compile_model("saved.xml", "CPU")
    show("Digits", *(each(picture)[0].argmax() for each in (compiled, *others)))
    request = compiled.create_infer_request()
    request.infer(picture)
    show("Steps", sum(step.node_type == "Convolution" for step in request.profiling_info), request.latency > 0)
    show("No file", outcome(lambda: core.read_model("absent.xml")))


def try_inputs():
    compiled = core.compile_model(MODELS / "pair.xml", "CPU")
    for inputs in (
        [A, B],
        (ov.Tensor(A), B),
        {0: A, 1: B},
        {"x": A, "b": B},
        {compiled.input(0): A, compiled.input(1): B},
        [A.astype(np.float64), B.astype(np.uint8)],
        [np.asfortranarray(A), np.repeat(B, 2, 1)[:, ::2]],
        [A[::-1].copy()[::-1], B],
    ):
        show("Product", compiled(inputs)[1])
    show("Never reshaped", outcome(lambda: compiled([A.T, B])), outcome(lambda: compiled({"z": A})))

    results = compiled([A, B])
    compiled([B, B])
    show("Results", results[0], results["product"], results[compiled.output(0)], len(results))
    show("As a dict", [port.any_name for port in results], results.to_tuple()[0].dtype, next(iter(results.values())))

    request = compiled.create_infer_request()
    for shares in (False, True):
        own = A.copy()
        outputs = request.infer(inputs=[own, B.copy()], share_inputs=shares, share_outputs=shares)
        own[:] = 1
        request.infer()
        show("Shared" if shares else "Copied", outputs[1], request.get_output_tensor(1).data, request.results[1])
    request.set_tensor("a", ov.Tensor(B))
    request.get_input_tensor(1).data[:] = 2
    request.start_async()
    request.wait()
    show("Bound", request.get_tensor(compiled.output(1)).data, [each.shape for each in request.output_tensors])


def try_state():
    compiled = core.compile_model(MODELS / "total.xml", "CPU")
    request = compiled.create_infer_request()
    show("Totals", *(request.infer(A[0, :2])[0] for _ in range(2)), *(compiled(B[1, :2])[0] for _ in range(2)))
    (state,) = request.query_state()
    show("State", state.name, state.state.data)
    state.state = ov.Tensor(B[1, 1:].copy())
    show("Set", request.infer()[0])
    request.reset_state()
    compiled.reset_state()
    show("Reset", request.infer()[0], compiled(B[1, :2])[0])


def try_queue():
    compiled = core.compile_model(
        MODELS / "pair.xml", "CPU", {hints.performance_mode: hints.PerformanceMode.THROUGHPUT}
    )
    queue = ov.AsyncInferQueue(compiled, jobs=3)
    answers = {}
    queue.set_callback(lambda request, number: answers.update({number: request.get_output_tensor(1).data.sum()}))
    for number in range(10):
        queue.start_async(inputs={0: A * number, 1: B}, userdata=number)
    queue.wait_all()
    show("Queue", len(queue), queue.is_ready(), queue.get_idle_request_id() < 3, [int(answers[i]) for i in range(10)])
    show("Optimal", len(ov.AsyncInferQueue(compiled)) == compiled.get_property(props.optimal_number_of_infer_requests))

    request = compiled.create_infer_request()
    request.set_callback(lambda data: data.append("called"), calls := [])
    request.start_async([A, B])
    request.wait()
    show("Callback", calls, request.wait_for(1000))


def try_preprocessing():
    model = core.read_model(MODELS / "picture.xml")
    processor = preprocess.PrePostProcessor(model)
    tensor = processor.input().tensor().set_element_type(ov.Type.u8).set_layout(ov.Layout("NHWC"))
    tensor.set_color_format(preprocess.ColorFormat.BGR).set_spatial_dynamic_shape()
    steps = processor.input("image").preprocess().convert_element_type(ov.Type.f32)
    steps.convert_color(preprocess.ColorFormat.RGB).resize(preprocess.ResizeAlgorithm.RESIZE_LINEAR)
    steps.mean([1, 2, 3]).scale(0.25)
    processor.input(0).model().set_layout(ov.Layout("NCHW"))
    processor.output().tensor().set_element_type(ov.Type.i32)
    model = processor.build()
    ov.set_batch(model, 2)
    frames = np.arange(2 * 8 * 8 * 3).reshape(2, 8, 8, 3).astype(np.uint8)
    show("Preprocessed", model.input().partial_shape, core.compile_model(model, "CPU")(frames)[0][1, :, 2])


def try_properties():
    show("Keys", props.cache_dir(), hints.performance_mode(), props.device.full_name(), props.streams.num())
    show("Devices", "CPU" in core.available_devices, type(core.get_property("CPU", props.device.full_name)).__name__)
    show("Capable", "FP32" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"), isinstance(ov.get_version(), str))
    show("Access", core.get_property("CPU", props.supported_properties)["NUM_STREAMS"])
    core.set_property("CPU", props.inference_num_threads(1))
    config = {props.streams.num(): 1, props.enable_profiling: True, "PERFORMANCE_HINT": "LATENCY"}
    compiled = core.compile_model(MODELS / "pair.xml", "CPU", config)
    keys = "NUM_STREAMS", "INFERENCE_NUM_THREADS", "INFERENCE_PRECISION_HINT", "EXECUTION_DEVICES"
    show("In force", *map(compiled.get_property, keys))
    show("Hint", core.get_property("CPU", hints.performance_mode) == hints.PerformanceMode.LATENCY)
    compiled = core.compile_model(MODELS / "pair.xml", "AUTO:CPU", {"CPU": {"NUM_STREAMS": 2}})
    show("For one device", compiled([A, B])[0])
    show("Unknown", outcome(lambda: core.set_property("CPU", {"NUM_STREAM": 1})))


def try_editing():
    with core.read_model(MODELS / "pair.xml") as model:
        show("Printed", model.inputs, str(model).count("type: f32"))
        for port in model.inputs:
            port.get_node().set_partial_shape(ov.PartialShape([-1, 3]))
            port.get_node().set_element_type(ov.Type.i32)
        model.validate_nodes_and_infer_types()
        show("Edited", model.get_output_partial_shape(1), types.get_dtype(model.get_output_element_type(1)))
        show("Places", model.get_parameter_index(model.get_parameters()[1]), model.get_result_index(model.output(1)))
        model.set_rt_info(0.5, ["model_info", "threshold"])
        model.get_rt_info()["version"] = "2"
        show("Notes", model.rt_info["author"]["name"].astype(str), model.get_rt_info("version").astype(int))
        show("Threshold", model.get_rt_info(["model_info", "threshold"]).astype(float))
        show("Integers", core.compile_model(model, "CPU")([A[:1], B[:1]])[1])


def try_wrapping():
    class Recorder(ov.CompiledModel):
        def __init__(self, compiled):
            super().__init__(compiled)
            self.inputs_seen = []

        def __call__(self, inputs):
            self.inputs_seen.append(copy.deepcopy(inputs))
            return super().__call__(inputs, decode_strings=False)

    compiled = core.compile_model(MODELS / "pair.xml", "CPU", {props.enable_mmap: False})
    compiled.label = "pair"
    recorder, tensor = Recorder(compiled), ov.Tensor(compiled.input(0), A.copy())
    show("Recorded", recorder([tensor, B])[1], weakref.ref(compiled)().label)
    tensor.data[:] = 0
    show("A deep copy", recorder.inputs_seen[0][0].data, compiled.get_property(props.loaded_from_cache))

    request = compiled.create_infer_request()
    bound = request.get_input_tensor(0)
    request.infer([A, B])
    bound.data[0] = 1
    show("Still bound", bound.data, request.infer()[1])


for name, part in list(globals().items()):
    if name.startswith("try_"):
        part()
