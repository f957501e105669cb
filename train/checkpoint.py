"""A trained model's folder: model.json, and the safetensors file that it names. No pickle.

The weights are named by their checksum and written first. Renaming model.json then switches from
the old model to the new one at a stroke.
"""

import functools
import json
from collections.abc import Mapping
from pathlib import Path

import msgspec
import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.numpy import load, save

from ..data.codes.coder import Coder
from ..data.errors import CoattError
from ..data.files import checksum, publish, require_inside
from ..data.named_arrays import with_prefix, without_prefix
from ..data.shipped.fits import Fits
from ..data.shipped.weights import Shipped
from ..data.store.parts import Method
from ..data.text.spaces import Embedder
from .description import (
    DESCRIPTION_FILE,
    WEIGHTS_FILE,
    AnyDescription,
    Description,
    Epoch,
    FirstPlusFacts,
    PaperFacts,
    PlusFacts,
    read_weights,
    sealed,
)
from .heads import grounding
from .heads.first_grounding import FirstGrounder
from .heads.grounding import Grounder
from .migrations import FORMAT_VERSION, upgrade_arrays
from .model import Model
from .models import plus
from .models.first_plus import FirstPlus
from .models.plus import Plus
from .models.ranker import Ranker
from .models.vse import Vse
from .seeding import seeded
from .settings import PaperSettings, PlusSettings

HISTORY_FILE = "training-history.csv"
EARLIER_FOLDER = "earlier"
_HISTORY_HEADER = "epoch,loss,validation\n"


def require_model_folder(folder: Path) -> None:
    """Refuse a folder in which saving would replace someone else's file."""
    if folder.is_file() or folder.suffix == ".shards":
        raise CoattError(f"{folder} is a file, or a store's. Give --out a folder for the model.")
    for name, mark in ((DESCRIPTION_FILE, '"format_version"'), (HISTORY_FILE, _HISTORY_HEADER)):
        if (folder / name).exists() and mark.encode() not in (folder / name).read_bytes():
            raise CoattError(f"{folder / name} is not a coatt model's file. Give --out another folder.")


def save_model(model: Model, folder: Path, keep_earlier: bool = True) -> Path | None:
    """The caller holds the folder's lock. Gives the folder in which an earlier model was kept, if one was."""
    assert model.experience, "an untrained model needs no saving"
    arrays = _arrays(model)
    if not all(np.isfinite(value).all() for value in arrays.values()):
        raise CoattError("The model holds NaN, so it was not saved. Extract the ads again, or lower --learning-rate.")
    weights = save({name: value.copy(order="C") for name, value in arrays.items()})
    description = Description(
        format_version=FORMAT_VERSION,
        weights=f"weights-{checksum(weights)}.safetensors",
        settings=model.ranker.settings,
        facts=model.ranker.facts,
        symbols=list(model.coder.names),
        picture_size=model.coder.directions.picture.shape[1],
        networks=model.method.networks,
        recipes=dict(model.method.recipes),
        **msgspec.structs.asdict(model.experience),
    )
    text = json.dumps(sealed(msgspec.to_builtins(description)), indent=1).encode()
    kept = _keep_earlier(folder, text) if keep_earlier else None
    publish(folder / description.weights, weights)
    publish(folder / DESCRIPTION_FILE, text)
    publish(folder / HISTORY_FILE, _history_table(model.experience.training.history))
    for path in folder.iterdir():
        if WEIGHTS_FILE.fullmatch(path.name) and path.name != description.weights:
            path.unlink()
    return kept


def _arrays(model: Model) -> dict[str, np.ndarray]:
    """With a copy of the shipped weights that it rests on, so that a later release changes none of its answers."""
    assert isinstance(model.grounder, Grounder), "a model of format version 1 is never saved again"
    shipped = model.grounder.shipped
    sections = (grounding.SECTION, *(plus.SECTIONS if isinstance(model.ranker, Plus) else ()))
    owners = {
        "ranker": {name: value.cpu().numpy() for name, value in model.ranker.state_dict().items()},
        "ranker's coder": model.ranker.coder.arrays(),
        "coder": model.coder.arrays(),
        "grounder": {} if model.grounder.learned is None else {"learned": model.grounder.learned},
        "fits": shipped.fits.arrays(),
        "shipped": shipped.only(*sections).values,
    }
    return {name: array for owner, own in owners.items() for name, array in with_prefix(owner, own).items()}


def _history_table(history: list[Epoch]) -> str:
    return _HISTORY_HEADER + "".join(f"{entry.epoch},{entry.loss},{entry.validation}\n" for entry in history[1:])


def _keep_earlier(folder: Path, new_description: bytes) -> Path | None:
    path = require_inside(folder / DESCRIPTION_FILE)
    if not path.exists() or (earlier := path.read_bytes()) == new_description:
        return None
    kept = require_inside(require_inside(folder / EARLIER_FOLDER) / checksum(earlier)[:8])
    for name in (*WEIGHTS_FILE.findall(earlier.decode(errors="replace"))[:1], HISTORY_FILE, DESCRIPTION_FILE):
        if require_inside(folder / name).exists():
            publish(kept / name, (folder / name).read_bytes())
    return kept


def load_model(folder: Path, description: AnyDescription, embedder: Embedder) -> Model:
    try:
        arrays = load(read_weights(folder, description))
        arrays = upgrade_arrays(description.format_version, arrays, description.picture_size)
        own = functools.partial(without_prefix, arrays=arrays)
        shipped = Shipped(Fits.from_arrays(own("fits")), own("shipped"))
        coder, rankers_coder = (
            Coder.from_arrays(description.symbols, own(owner), shipped.fits) for owner in ("coder", "ranker's coder")
        )
        with seeded(0):  # the weights that are drawn here are replaced at once
            ranker = _ranker(description, rankers_coder, shipped, embedder)
        ranker.load_state_dict({name: torch.tensor(value) for name, value in own("ranker").items()})
        grounder = _grounder(description, own("grounder"), shipped)
    except (KeyError, TypeError, RuntimeError, SafetensorError) as error:
        raise CoattError(f"The files in {folder} do not fit together. Train again.") from error
    return Model(ranker.ready(), coder, grounder, Method(description.networks, description.recipes), description)


def _ranker(description: AnyDescription, coder: Coder, shipped: Shipped, embedder: Embedder) -> Ranker:
    match description.settings, description.facts:
        case PlusSettings() as settings, PlusFacts() as facts:
            return Plus(settings, facts, coder, shipped, embedder)
        case PlusSettings() as settings, FirstPlusFacts() as first_facts:
            return FirstPlus(settings, first_facts, coder, embedder)
        case PaperSettings() as paper_settings, PaperFacts() as paper_facts:
            return Vse(paper_settings, paper_facts, coder, embedder)
    raise TypeError("The settings and the facts are of different families.")


def _grounder(
    description: AnyDescription, arrays: Mapping[str, np.ndarray], shipped: Shipped
) -> Grounder | FirstGrounder:
    if description.format_version == 1:
        return FirstGrounder(arrays["first weights"])
    return Grounder(shipped, description.settings.hops_for_places, arrays.get("learned"))
