"""The properties of any vendor's GPU."""

from tannin.properties._key import Key

memory_statistics = Key("GPU_MEMORY_STATISTICS")
device_total_mem_size = Key("GPU_DEVICE_TOTAL_MEM_SIZE")
device_max_alloc_mem_size = Key("GPU_DEVICE_MAX_ALLOC_MEM_SIZE")
execution_units_count = Key("GPU_EXECUTION_UNITS_COUNT")
uarch_version = Key("GPU_UARCH_VERSION")
platform = Key("GPU_PLATFORM")
driver_version = Key("GPU_DRIVER_VERSION")
stand_in_reason = Key("GPU_STAND_IN_REASON")
matrix_unit = Key("GPU_MATRIX_UNIT")
tuning = Key("GPU_TUNING")
enable_loop_unrolling = Key("GPU_ENABLE_LOOP_UNROLLING")
queue_priority = Key("GPU_QUEUE_PRIORITY")
host_task_priority = Key("GPU_HOST_TASK_PRIORITY")
queue_throttle = Key("GPU_QUEUE_THROTTLE")
