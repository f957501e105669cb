"""Run the producers of some of the store's parts on an ad."""

from collections.abc import Sequence

from ..data.pictures.shown import Shown
from ..data.process import one_thread_at_a_time
from ..data.store.networks import Networks
from ..data.store.parts import PARTS, Record
from .jobs.workers import Workers
from .producers import Produce, Producer, producers_of
from .runtimes.choice import pick_runtime
from .runtimes.maths import Runtime


class Extractor:
    """Loads each network when a part first needs it. Its workers may call it at once."""

    def __init__(self, networks: Networks, runtime: Runtime | None = None) -> None:
        self.networks, self.runtime = networks, runtime or pick_runtime()
        self.workers = Workers(self.runtime.workers)
        self.loaded: dict[Producer, Produce] = {}

    def load(self, parts: Sequence[str]) -> None:
        """Call it before the workers start."""
        with one_thread_at_a_time():
            for producer in reversed(producers_of(parts)):  # the largest first, since they compile side by side
                if producer not in self.loaded:
                    self.loaded[producer] = producer.load(self.networks, self.runtime)

    def seconds_per_ad(self, parts: Sequence[str]) -> float:
        """A rough estimate, for before the work starts."""
        return self.runtime.slowness * sum(producer.core_seconds for producer in producers_of(parts))

    def __call__(self, image: Shown, parts: Sequence[str], known: Record | None = None) -> Record:
        """The arrays of `parts`. `known` holds those of the other parts that they are made from."""
        wanted, made = {array for part in parts for array in PARTS[part].arrays}, Record()
        for producer in producers_of(parts):
            arrays = self.loaded[producer](image, {**(known or {}), **made})
            made.update((name, array) for name, array in arrays.items() if name in wanted)
        return made
