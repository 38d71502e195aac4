"""What to favour, and how to compute."""

from enum import StrEnum

from tannin.properties._key import Key


class PerformanceMode(StrEnum):
    LATENCY = "LATENCY"
    THROUGHPUT = "THROUGHPUT"
    CUMULATIVE_THROUGHPUT = "CUMULATIVE_THROUGHPUT"


class ExecutionMode(StrEnum):
    PERFORMANCE = "PERFORMANCE"
    ACCURACY = "ACCURACY"


class Priority(StrEnum):
    LOW = "LOW"
    MEDIUM = "MEDIUM"
    HIGH = "HIGH"
    DEFAULT = MEDIUM


class SchedulingCoreType(StrEnum):
    ANY_CORE = "ANY_CORE"
    PCORE_ONLY = "PCORE_ONLY"
    ECORE_ONLY = "ECORE_ONLY"


performance_mode = Key("PERFORMANCE_HINT")
num_requests = Key("PERFORMANCE_HINT_NUM_REQUESTS")
execution_mode = Key("EXECUTION_MODE_HINT")
inference_precision = Key("INFERENCE_PRECISION_HINT")
emulate_precision = Key("EMULATE_PRECISION")
keep_in_f32 = Key("KEEP_IN_F32")
activations_scale_factor = Key("ACTIVATIONS_SCALE_FACTOR")
dynamic_quantization_group_size = Key("DYNAMIC_QUANTIZATION_GROUP_SIZE")
enable_cpu_pinning = Key("ENABLE_CPU_PINNING")
enable_hyper_threading = Key("ENABLE_HYPER_THREADING")
scheduling_core_type = Key("SCHEDULING_CORE_TYPE")
allow_auto_batching = Key("ALLOW_AUTO_BATCHING")
model_priority = Key("MODEL_PRIORITY")
