from collections.abc import Iterator, Mapping

from numpy import integer, ndarray

from tannin._core import Output


class OVDict(Mapping[Output, ndarray]):
    """An inference's outputs, by port, name or position. Iterating gives the ports."""

    __slots__ = ("_arrays", "_ports")

    def __init__(self, ports: tuple[Output, ...], arrays: list[ndarray]) -> None:
        self._ports = ports
        self._arrays = arrays

    def __getitem__(self, key: Output | str | int) -> ndarray:
        if isinstance(key, (int, integer)) and -len(self._arrays) <= key < len(self._arrays):
            return self._arrays[key]
        if key in self._ports:
            return self._arrays[self._ports.index(key)]
        # A port of the model that was compiled stands for its twin.
        names = key.names if isinstance(key, Output) else {key}
        for port, array in zip(self._ports, self._arrays, strict=True):
            if not port.names.isdisjoint(names):
                return array
        raise KeyError(key)

    def __iter__(self) -> Iterator[Output]:
        return iter(self._ports)

    def __len__(self) -> int:
        return len(self._ports)

    def __repr__(self) -> str:
        return repr(self.to_dict())

    def names(self) -> tuple[set[str], ...]:
        return tuple(port.names for port in self._ports)

    def to_dict(self) -> dict[Output, ndarray]:
        return dict(zip(self._ports, self._arrays, strict=True))

    def to_tuple(self) -> tuple[ndarray, ...]:
        return tuple(self._arrays)
