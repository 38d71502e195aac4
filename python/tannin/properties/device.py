"""What a device is, and which one is meant."""

from enum import StrEnum

from tannin.properties._key import Key


class Type(StrEnum):
    INTEGRATED = "integrated"
    DISCRETE = "discrete"


class Capability(StrEnum):
    FP32 = "FP32"
    FP16 = "FP16"
    BF16 = "BF16"
    INT8 = "INT8"
    WINOGRAD = "WINOGRAD"
    EXPORT_IMPORT = "EXPORT_IMPORT"


full_name = Key("FULL_DEVICE_NAME")
architecture = Key("DEVICE_ARCHITECTURE")
type = Key("DEVICE_TYPE")
capabilities = Key("OPTIMIZATION_CAPABILITIES")
uuid = Key("DEVICE_UUID")
gops = Key("DEVICE_GOPS")
id = Key("DEVICE_ID")
priorities = Key("MULTI_DEVICE_PRIORITIES")
properties = Key("DEVICE_PROPERTIES")
