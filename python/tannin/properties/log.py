"""Which notices are written to standard error."""

from enum import StrEnum

from tannin.properties._key import Key


class Level(StrEnum):
    NO = "LOG_NONE"
    ERR = "LOG_ERROR"
    WARNING = "LOG_WARNING"
    INFO = "LOG_INFO"
    DEBUG = "LOG_DEBUG"
    TRACE = "LOG_TRACE"


level = Key("LOG_LEVEL")
