"""OpenVINO's name for `gpu`."""

from tannin.properties.gpu import *  # noqa: F403
