"""What `tannin inspect` and `tannin compare` show."""

from tannin._core import (
    Comparison,
    Configuration,
    Difference,
    LayerDifference,
    MemoryPlan,
    OutputDifference,
    Summary,
    compare,
    inspect,
    plan_memory,
    to_html,
)

__all__ = [
    "Comparison", "Configuration", "Difference", "LayerDifference", "MemoryPlan", "OutputDifference", "Summary",
    "compare", "inspect", "plan_memory", "to_html",
]  # fmt: skip
