"""The training loop. A run that is stopped goes on from its last saved step, to the same result."""

import itertools
import logging
import math
import time
from pathlib import Path

import msgspec
import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor
from tqdm import tqdm

from ..data.device import upload
from ..data.errors import CoattError
from ..data.files import publish, require_inside
from ..data.labels.splits import Split
from ..data.store.reader import Store
from .batches import Batch, batches
from .description import Epoch
from .models.ranker import Learner
from .seeding import seeded

log = logging.getLogger(__name__)
RESUME_FILE = "resume.safetensors"
SAVE_SECONDS = 30
_MOST_VALIDATION_ADS = 4096


class State(msgspec.Struct):
    epoch: int = 1
    step: int = 0  # within the epoch
    loss: float = 0.0  # summed over those steps
    history: list[Epoch] = []

    @property
    def best_epoch(self) -> int:
        return min(self.history, key=lambda entry: entry.validation).epoch


class Trainer:
    """Progress is saved in `resume`, and taken up again only by a run with the same `run_id`."""

    def __init__(
        self, ranker: Learner, store: Store, split: Split, resume: Path | None = None, run_id: str = ""
    ) -> None:
        self.ranker, self.store, self.split, self.resume, self.run_id = ranker, store, split, resume, run_id
        self.optimiser = ranker.optimiser()
        self.state = State()
        self.best: dict[str, Tensor] = {}
        self._saved_at = time.monotonic()

    def run(self) -> State:
        """Leave the model with the weights of its best epoch on the validation ads."""
        settings = self.ranker.settings
        if not self._restore():
            self._close_epoch(0, None)
        with tqdm(
            desc=f"Training {settings.title}",
            total=settings.epochs,
            initial=self.state.epoch - 1,
            leave=False,
            delay=1,
            disable=None,
        ) as bar:
            while self.state.epoch <= min(settings.epochs, self.state.best_epoch + settings.patience):
                self.train_epoch()
                self._close_epoch(self.state.epoch, self.state.loss / self.state.step)
                bar.update()
        self.ranker.load_state_dict(self.best)
        self.ranker.eval()
        return self.state

    def train_epoch(self) -> None:
        settings, state = self.ranker.settings, self.state
        self.ranker.train()
        rng = np.random.default_rng([settings.seed, state.epoch])
        every = batches(self.store, self.split.train, settings.batch_size, rng, self.ranker.batch_by_topic)
        # It is read only now and then, so that the next batch is prepared while a GPU works on this one.
        total = torch.tensor(state.loss, dtype=torch.float64, device=self.ranker.device.place)
        for batch in itertools.islice(every, state.step, None):
            total += self._step(
                batch, int(np.random.default_rng([settings.seed, state.epoch, state.step + 1]).integers(2**62))
            )
            state.step += 1
            if self.resume and time.monotonic() - self._saved_at > SAVE_SECONDS:
                state.loss = _finite(total)
                self._save(self.resume)
        state.loss = _finite(total)

    def _step(self, batch: Batch, seed: int) -> Tensor:
        """The loss. Each step has a seed of its own, so that dropout needs no saved generator."""
        with seeded(seed):
            scores, own, negative = self._scored(batch)
        loss = self.ranker.loss(scores, own, negative)
        self.optimiser.zero_grad()
        with self.ranker.device.exactly():
            loss.backward()
        self.optimiser.step()
        return _spoilt_by(scores, loss)

    def _scored(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        scores = self.ranker(self.store, batch.rows, batch.statements)
        return scores, upload(batch.own, scores.device), upload(batch.negative, scores.device)

    @torch.no_grad()
    def _close_epoch(self, epoch: int, loss: float | None) -> None:
        self.ranker.eval()
        rows = self.split.validation[:: -(-len(self.split.validation) // _MOST_VALIDATION_ADS)]
        every = batches(self.store, rows, 256, np.random.default_rng(0), self.ranker.batch_by_topic)
        errors = [_spoilt_by(scored[0], self.ranker.validation_error(*scored)) for scored in map(self._scored, every)]
        error = _finite(torch.stack(errors).double().mean())
        self.state = State(epoch + 1, history=[*self.state.history, Epoch(epoch, error, loss)])
        if self.state.best_epoch == epoch:
            self.best = {name: value.clone() for name, value in self.ranker.state_dict().items()}

    def _save(self, path: Path) -> None:
        parts = {"now": self.ranker.state_dict(), "best": self.best}
        parts |= {f"adam{at}": moments for at, moments in self.optimiser.state_dict()["state"].items()}
        tensors = {f"{part}/{name}": value for part, named in parts.items() for name, value in named.items()}
        # safetensors refuses views, and the LSTM's weights are such on a GPU.
        tensors = {name: value.cpu().contiguous().clone() for name, value in tensors.items()}
        metadata = {"run": self.run_id, "state": msgspec.json.encode(self.state).decode()}
        publish(path, safetensors.torch.save(tensors, metadata))
        self._saved_at = time.monotonic()

    def _restore(self) -> bool:
        if not self.resume or not require_inside(self.resume).exists():
            return False
        parts: dict[str, dict[str, Tensor]] = {}
        try:
            with safetensors.safe_open(self.resume, "pt") as saved:
                if saved.metadata()["run"] != self.run_id:
                    return False
                self.state = msgspec.json.decode(saved.metadata()["state"], type=State)
                for key in saved.keys():  # noqa: SIM118 (it is no dict)
                    part, name = key.split("/")
                    parts.setdefault(part, {})[name] = saved.get_tensor(key).clone()
        except safetensors.SafetensorError:
            log.warning("%s is damaged, so training starts again.", self.resume)
            return False
        self.ranker.load_state_dict(parts.pop("now"))
        self.best = parts.pop("best")
        moments = {int(part.removeprefix("adam")): named for part, named in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        log.info("Going on from epoch %d.", self.state.epoch)
        return True


def _spoilt_by(scores: Tensor, measure: Tensor) -> Tensor:
    """NaN if any score is not finite, even one that the measure leaves out."""
    return measure.detach() + 0 * scores.detach().sum()


def _finite(value: Tensor) -> float:
    if not math.isfinite(number := value.item()):
        raise CoattError("Training met NaN, so no model was saved. Extract the ads again, or lower --learning-rate.")
    return number
