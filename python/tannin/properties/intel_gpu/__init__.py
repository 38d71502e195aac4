"""OpenVINO's name for `gpu`."""

from tannin.properties.gpu import *  # noqa: F403
from tannin.properties.intel_gpu import hint as hint
