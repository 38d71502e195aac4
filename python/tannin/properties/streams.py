"""How many requests run side by side."""

from tannin.properties._key import Key

num = Key("NUM_STREAMS")


class Num(int):
    AUTO = -1
