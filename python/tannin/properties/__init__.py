"""The keys of properties, as the C++ API names them. Text may stand in for any key or value."""

from enum import StrEnum

from tannin.properties import device as device
from tannin.properties import gpu as gpu
from tannin.properties import hint as hint
from tannin.properties import intel_gpu as intel_gpu
from tannin.properties import log as log
from tannin.properties import streams as streams
from tannin.properties._key import Key


class Affinity(StrEnum):
    NONE = "NONE"
    CORE = "CORE"
    NUMA = "NUMA"
    HYBRID_AWARE = "HYBRID_AWARE"


class CacheMode(StrEnum):
    OPTIMIZE_SIZE = "OPTIMIZE_SIZE"
    OPTIMIZE_SPEED = "OPTIMIZE_SPEED"


supported_properties = Key("SUPPORTED_PROPERTIES")
available_devices = Key("AVAILABLE_DEVICES")
caching_properties = Key("CACHING_PROPERTIES")
range_for_streams = Key("RANGE_FOR_STREAMS")
range_for_async_infer_requests = Key("RANGE_FOR_ASYNC_INFER_REQUESTS")
model_name = Key("NETWORK_NAME")
execution_devices = Key("EXECUTION_DEVICES")
optimal_number_of_infer_requests = Key("OPTIMAL_NUMBER_OF_INFER_REQUESTS")
optimal_batch_size = Key("OPTIMAL_BATCH_SIZE")
max_batch_size = Key("MAX_BATCH_SIZE")
weights_precision = Key("WEIGHTS_PRECISION")
allow_shared_weights = Key("ALLOW_SHARED_WEIGHTS")
memory_statistics = Key("MEMORY_STATISTICS")
memory_limit = Key("MEMORY_LIMIT")
precision_kernels = Key("PRECISION_KERNELS")
cache_dir = Key("CACHE_DIR")
cache_mode = Key("CACHE_MODE")
loaded_from_cache = Key("LOADED_FROM_CACHE")
enable_mmap = Key("ENABLE_MMAP")
enable_profiling = Key("PERF_COUNT")
inference_num_threads = Key("INFERENCE_NUM_THREADS")
compilation_num_threads = Key("COMPILATION_NUM_THREADS")
num_streams = Key("NUM_STREAMS")
affinity = Key("AFFINITY")
