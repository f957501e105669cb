"""coatt's Python API. See docs/api.md.

Names are imported on first use, so that the commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..data.errors import CoattError
    from ..data.store import Store
    from ..extract.presets import NetworkChoice
    from ..train.dataset import AdDataset
    from ..train.settings import TrainSettings
    from .analyst import Coatt
    from .evaluation import evaluate
    from .export import save_table
    from .extraction import extract_features
    from .inspection import inspect
    from .reproduction import reproduce
    from .training import train

_HOMES = {
    "AdDataset": "..train.dataset",
    "Coatt": ".analyst",
    "CoattError": "..data.errors",
    "NetworkChoice": "..extract.presets",
    "Store": "..data.store",
    "TrainSettings": "..train.settings",
    "evaluate": ".evaluation",
    "extract_features": ".extraction",
    "inspect": ".inspection",
    "reproduce": ".reproduction",
    "save_table": ".export",
    "train": ".training",
}
__all__ = [
    "AdDataset", "Coatt", "CoattError", "NetworkChoice", "Store", "TrainSettings",
    "evaluate", "extract_features", "inspect", "reproduce", "save_table", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
