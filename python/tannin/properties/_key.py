from typing import Any, overload

from tannin._core import property_help


class Key(str):
    """A property's key. `key()` gives it too, and `key(value)` the pair that sets it."""

    @overload
    def __call__(self) -> str: ...
    @overload
    def __call__(self, value: Any, /) -> tuple[str, Any]: ...
    def __call__(self, *value: Any) -> str | tuple[str, Any]:
        return (str(self), value[0]) if value else str(self)

    @property
    def help(self) -> str:
        return property_help(self)
