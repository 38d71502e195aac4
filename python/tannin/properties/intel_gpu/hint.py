"""The priorities among the properties of `gpu`."""

from tannin.properties.gpu import host_task_priority, queue_priority, queue_throttle
from tannin.properties.hint import Priority as ThrottleLevel

__all__ = ["ThrottleLevel", "host_task_priority", "queue_priority", "queue_throttle"]
