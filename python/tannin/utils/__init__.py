"""Names that OpenVINO's samples import from this package."""

from tannin.utils import data_helpers as data_helpers
from tannin.utils import types as types
