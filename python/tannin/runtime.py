"""The same as `tannin`, under the name that older programs import."""

import tannin
from tannin import *  # noqa: F403

__version__ = tannin.__version__
# This lets its modules be imported from here too.
__path__ = tannin.__path__
