import threading
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from tannin._core import CompiledModel, InferRequest


class AsyncInferQueue:
    """A pool of `jobs` requests, of which `start_async` takes an idle one. With 0, as many as keep the device busy.

    What an inference or a callback raises is raised, once, by the next `start_async` or `wait_all`.
    """

    def __init__(self, model: CompiledModel, jobs: int = 0) -> None:
        if jobs < 0:
            raise ValueError(f"A queue cannot have {jobs} jobs.")
        jobs = jobs or model.get_property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
        self.userdata: list[Any] = [None] * jobs
        self._requests = [model.create_infer_request() for _ in range(jobs)]
        self._idle = deque(range(jobs))
        self._errors: deque[BaseException] = deque()
        self._changed = threading.Condition()
        self._callback: Callable[[InferRequest, Any], object] | None = None
        for index, request in enumerate(self._requests):
            request.set_callback(partial(self._finish, index), on_error=partial(self._release, index))

    def set_callback(self, callback: Callable[[InferRequest, Any], object]) -> None:
        """It is called as `callback(request, userdata)`, on the request's own thread."""
        self._callback = callback

    def start_async(self, inputs: Any = None, userdata: Any = None, share_inputs: bool = False) -> None:
        with self._changed:
            self._wait_for_idle(1)
            index = self._idle.popleft()
        self.userdata[index] = userdata
        try:
            self._requests[index].start_async(inputs, share_inputs=share_inputs)
        except BaseException:
            self._release(index, None)
            raise

    def wait_all(self) -> None:
        with self._changed:
            self._wait_for_idle(len(self))

    def is_ready(self) -> bool:
        return bool(self._idle)

    def get_idle_request_id(self) -> int:
        """Waits for the request that the next `start_async` takes."""
        with self._changed:
            self._wait_for_idle(1)
            return self._idle[0]

    def __len__(self) -> int:
        return len(self._requests)

    def __iter__(self) -> Iterator[InferRequest]:
        return iter(self._requests)

    def __getitem__(self, index: int) -> InferRequest:
        return self._requests[index]

    def _wait_for_idle(self, count: int) -> None:
        self._changed.wait_for(lambda: len(self._idle) >= count)
        if self._errors:
            raise self._errors.popleft()

    def _finish(self, index: int, _: object) -> None:
        try:
            if self._callback:
                self._callback(self._requests[index], self.userdata[index])
        except BaseException as error:
            self._release(index, error)
        else:
            self._release(index, None)

    def _release(self, index: int, error: BaseException | None) -> None:
        with self._changed:
            if error is not None:
                self._errors.append(error)
            # It is there already if it was started directly, as queue[index].
            if index not in self._idle:
                self._idle.append(index)
            self._changed.notify_all()
