"""Finds the well-known axes of a layout."""

from collections.abc import Callable

from tannin._core import Layout, Output


def _axis(name: str) -> tuple[Callable[[Layout], bool], Callable[[Layout], int]]:
    return lambda layout: layout.has_name(name), lambda layout: layout.get_index_by_name(name)


has_batch, batch_idx = _axis("N")
has_channels, channels_idx = _axis("C")
has_depth, depth_idx = _axis("D")
has_height, height_idx = _axis("H")
has_width, width_idx = _axis("W")


def get_layout(port: Output) -> Layout:
    return port.node.layout


def set_layout(port: Output, layout: Layout | str) -> None:
    port.node.set_layout(layout)
