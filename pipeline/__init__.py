"""coatt's Python API. See docs/api.md.

Names are imported on first use, so that the commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..data.errors import CoattError
    from ..data.store.reader import Store
    from ..extract.presets import NetworkChoice
    from ..train.dataset import AdDataset
    from ..train.settings import TrainSettings
    from .ask.coatt import Coatt
    from .measure.comparison import compare
    from .measure.evaluation import evaluate
    from .measure.reproduction import reproduce
    from .output.tables import save_table
    from .sentences import SentenceEncoders
    from .stages.export import export
    from .stages.extraction import extract_features
    from .stages.inspection import inspect
    from .stages.training import train

_HOMES = {
    "AdDataset": "..train.dataset",
    "Coatt": ".ask.coatt",
    "CoattError": "..data.errors",
    "NetworkChoice": "..extract.presets",
    "SentenceEncoders": ".sentences",
    "Store": "..data.store.reader",
    "TrainSettings": "..train.settings",
    "compare": ".measure.comparison",
    "evaluate": ".measure.evaluation",
    "export": ".stages.export",
    "extract_features": ".stages.extraction",
    "inspect": ".stages.inspection",
    "reproduce": ".measure.reproduction",
    "save_table": ".output.tables",
    "train": ".stages.training",
}
__all__ = [
    "AdDataset", "Coatt", "CoattError", "NetworkChoice", "SentenceEncoders", "Store", "TrainSettings",
    "compare", "evaluate", "export", "extract_features", "inspect", "reproduce", "save_table", "train",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)
