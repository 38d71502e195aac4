"""The entries of an rt_info. Each is plain text or a dict that also has the methods of OpenVINO's OVAny."""

from collections.abc import Callable
from typing import Any

Writer = Callable[[Any, list[str]], None]


class _Entry:
    value: Any

    def astype(self, kind: type) -> Any:
        return str(self.value).lower() in ("yes", "true", "1") if kind is bool else kind(self.value)

    def aslist(self, kind: type = str) -> list[Any]:
        return [kind(word) for word in (self.value.split() if isinstance(self.value, str) else self.value)]


class Note(_Entry, str):
    def get(self) -> Any:
        return self.value


class Section(_Entry, dict[str, Any]):
    """A copy of the entries, but one that is assigned is also set in the model."""

    def __init__(self, entries: dict[str, Any], write: Writer, path: list[str]) -> None:
        super().__init__({key: entry(value, write, [*path, key]) for key, value in entries.items()})
        self.value, self._write, self._path = entries, write, path

    def __setitem__(self, key: str, value: Any) -> None:
        path = [*self._path, key]
        self._write(value, path)
        super().__setitem__(key, entry(value, self._write, path))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def entry(value: Any, write: Writer, path: list[str]) -> Note | Section:
    """For the value at `path`. `write` is the `set_rt_info` of its model or layer."""
    if isinstance(value, dict):
        return Section(value, write, path)
    note = Note(" ".join(map(str, value)) if isinstance(value, list) else value)
    note.value = value
    return note
