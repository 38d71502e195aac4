"""The same as `tannin`, under the name that older programs import."""

from tannin import *  # noqa: F403
