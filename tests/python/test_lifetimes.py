import gc
import threading
import time
import weakref

import numpy as np
import pytest

import tannin as ov

ONES = np.ones((2, 3), np.float32)


def fail(*_):
    raise ZeroDivisionError("mine")


def test_wait_raises_what_the_callback_raised(model):
    request = ov.compile_model(model("pair"), "CPU").create_infer_request()
    request.set_callback(fail)
    request.start_async([ONES, ONES])
    with pytest.raises(ZeroDivisionError, match="mine"):
        request.wait()
    assert request.wait_for(0)


def test_a_queue_raises_errors_and_goes_on(model):
    pair = model("pair")
    pair.reshape({0: [-1, 3], 1: [-1, 3]})
    queue = ov.AsyncInferQueue(ov.compile_model(pair, "CPU"), 1)
    queue.set_callback(fail)
    queue.start_async([ONES, ONES])
    with pytest.raises(ZeroDivisionError):
        queue.wait_all()
    queue.set_callback(lambda _, calls: calls.append(1))
    with pytest.raises(RuntimeError, match="Cannot bind"):
        queue.start_async([ONES.T, ONES])
    queue.start_async([ONES, np.ones((5, 3))], calls := [])
    with pytest.raises(RuntimeError, match="broadcast"):
        queue.wait_all()
    queue.start_async([ONES, ONES], calls)
    queue.wait_all()
    assert calls == [1]


def test_a_queue_is_not_confused_by_a_request_started_directly(model):
    queue = ov.AsyncInferQueue(ov.compile_model(model("pair"), "CPU"), 1)
    queue[0].start_async([ONES, ONES])
    queue[0].wait()
    answers = []
    queue.set_callback(lambda request, _: (time.sleep(0.01), answers.append(request.results[1].max())))
    for number in range(3):
        queue.start_async([ONES * number, ONES])
    queue.wait_all()
    assert answers == [0, 1, 2]


def test_a_dropped_request_still_calls_back_and_is_then_collected(model):
    def start():
        request = ov.compile_model(model("total"), "CPU").create_infer_request()
        marker = threading.Event()
        request.set_callback(lambda _: request.start_async() if request.results[0][0] < 3 else done.set(), marker)
        request.start_async([1, 1])
        return weakref.finalize(marker, gone.set)

    done, gone = threading.Event(), threading.Event()
    start()
    assert done.wait(60)
    assert any(gc.collect() >= 0 and gone.wait(0.1) for _ in range(600))


def test_other_threads_run_during_an_inference(digits):
    model = ov.Core().read_model(digits)
    model.reshape([256, 1, 28, 28])
    request = ov.compile_model(model, "CPU").create_infer_request()
    seen = threading.Event()

    def infer():
        for _ in range(1000):
            if not seen.is_set():
                request.infer()

    thread = threading.Thread(target=infer)
    thread.start()
    while thread.is_alive():
        try:
            request.get_input_tensor()
        except ov.Busy:
            seen.set()
    assert seen.is_set()


def test_exit_is_clean_with_requests_in_flight(output_of):
    program = """
        import threading
        model = ov.Core().read_model(DIGITS)
        model.reshape([64, 1, 28, 28])
        compiled = ov.compile_model(model, "CPU")
        def spin():
            while True:
                compiled()
        threading.Thread(target=spin, daemon=True).start()
        restarting = compiled.create_infer_request()
        restarting.set_callback(lambda _: restarting.start_async())
        restarting.start_async()
        queue = ov.AsyncInferQueue(compiled, 4)
        queue.set_callback(lambda *_: __import__("os").write(1, b"."))
        for _ in range(4):
            queue.start_async()
    """
    assert output_of(program) == "...."


FORK = """
    import os, sys
    compiled = ov.compile_model(DIGITS, {device!r})
    picture = np.zeros((1, 1, 28, 28))
    expected = compiled(picture)[0]
    queue = ov.AsyncInferQueue(compiled, 1)
    queue.start_async(picture)
    queue.wait_all()
    if os.fork() == 0:
        for action in (lambda: compiled(picture), lambda: ov.compile_model(DIGITS, {device!r})(picture),
                       lambda: (queue.start_async(picture), queue.wait_all(), queue[0].results)[2]):
            try:
                print(np.array_equal(action()[0], expected))
            except RuntimeError as error:
                print("fork" in str(error) and "refused")
        sys.exit()
    assert os.wait()[1] == 0
    print(np.array_equal(compiled(picture)[0], expected))
"""


def test_a_cpu_model_works_after_a_fork(output_of):
    assert output_of(FORK.format(device="CPU")).split() == ["True"] * 4


@pytest.mark.skipif("GPU" not in ov.Core().available_devices, reason="There is no OpenCL device.")
def test_a_gpu_model_says_why_it_cannot(output_of):
    assert output_of(FORK.format(device="GPU")).split() == ["refused"] * 3 + ["True"]
