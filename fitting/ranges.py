"""Measure the ranges with which the networks run in eight bits, and write them into extract/runtimes/ranges.

python -m fitting.ranges --ads DIR

It reads no labels. To the pictures in DIR it adds drawn posters, blank ones and stark ones.
"""

import random
import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import numpy as np
import openvino
from PIL import Image, ImageOps
from tqdm import tqdm

from coatt.data.pictures.decoding import open_ad
from coatt.data.pictures.finding import walk
from coatt.data.pictures.shown import Shown
from coatt.data.sample_folder import draw_sample
from coatt.data.store.parts import PARTS
from coatt.extract.extractor import Extractor
from coatt.extract.presets import NetworkChoice
from coatt.extract.runtimes import eight_bits
from coatt.extract.runtimes.maths import Graph, Network
from coatt.extract.runtimes.on_cpu import CpuRuntime
from coatt.extract.runtimes.openvino_maths import core, model_of

from .range_choice import Seen, choose_range

_ADS, _POSTERS = 160, 12
_LEAST_CHANNELS, _LEAST_PLACES, _LEAST_WORK = 64, 40, 5e6  # a smaller layer gains nothing; work is in products a call
# Measured one at a time, these few caused most of their networks' errors. So did the text finder, for little gain.
_KEPT_IN_FLOAT = re.compile(r"^ocr-det|layers\.[05]\.mlp\.fc2")


class _LayersOfManyTokens:
    def __contains__(self, name: object) -> bool:
        return bool(re.search(r"vision_model\.encoder|for patches", str(name)))


class _Measured(Network):
    """It runs in float32, and notes what each convolution is given."""

    def __init__(self, graph: Graph) -> None:
        model = model_of(graph, _LayersOfManyTokens())
        layers = eight_bits.convolutions(model) if graph.name else {}
        self.weights = {name: eight_bits.weights_of(node).copy() for name, node in layers.items()}
        self.seen: dict[str, list[Seen]] = defaultdict(list)
        outputs = [result.input_value(0) for result in model.get_results()]
        model = openvino.Model(outputs + [node.input_value(0) for node in layers.values()], model.get_parameters())
        self._compiled, self._outputs = (
            core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"}),
            len(outputs),
        )

    def start(self, *inputs: np.ndarray) -> Callable[[], list[np.ndarray]]:
        found = self._compiled(inputs, share_outputs=True).to_tuple()
        for name, maps in zip(self.weights, found[self._outputs :], strict=True):
            self.seen[name].append(Seen.of_call(maps, len(self.seen[name])))
        outputs = [output.copy() for output in found[: self._outputs]]
        return lambda: outputs

    def ranges(self) -> Iterator[tuple[str, eight_bits.Range, float]]:
        """Layers with one input get one range, so that it is rounded once."""
        with_input = defaultdict(list)
        for name, calls in self.seen.items():
            places, weights = np.mean([call.places[0] for call in calls]), self.weights[name]
            if weights.shape[1] >= _LEAST_CHANNELS and places >= _LEAST_PLACES and places * weights.size >= _LEAST_WORK:
                with_input[calls[0].mean.tobytes(), weights.shape[1:]].append(name)
        for names in with_input.values():
            seen = Seen(*map(np.array, zip(*self.seen[names[0]], strict=True)))
            chosen = choose_range(seen, np.concatenate([self.weights[name] for name in names]))
            yield from ((name, *chosen) for name in names)


class Measuring(CpuRuntime):
    def __init__(self) -> None:
        super().__init__(1, 1, full_precision=True)
        self.networks: dict[str, _Measured] = {}

    def load(self, graph: Graph) -> Network:
        self.networks[graph.name] = _Measured(graph)
        return self.networks[graph.name]


def _pictures(ads: Path, count: int) -> Iterator[Shown]:
    names = sorted(walk(ads).images)
    yield from (open_ad(ads / name) for name in random.Random(0).sample(names, min(count, len(names))))
    with tempfile.TemporaryDirectory() as scratch:
        draw_sample(folder := Path(scratch, "drawn"), _POSTERS, seed=1)
        for colour in ("white", "black", "red"):
            Image.new("RGB", (600, 400), colour).save(folder / f"{colour}.png")
        for path in sorted(folder.glob("*.jpg"))[:4]:
            stark = Image.open(path).convert("L").point(lambda grey: 255 * (grey > 128))
            ImageOps.invert(stark).save(path.with_suffix(".stark.png"))
        yield from (open_ad(folder / name) for name in sorted(walk(folder).images))


def write_ranges(runtime: Measuring, folder: Path) -> None:
    for network, measured in runtime.networks.items():
        found = [entry for entry in measured.ranges() if not _KEPT_IN_FLOAT.search(f"{network} {entry[0]}")]
        if found:
            eight_bits.write_ranges(folder / f"{network}.npz", {name: span for name, span, _ in found})
            error = np.median([error for *_, error in found])
            click.echo(f"{network}: {len(found)} layers, whose outputs have a median error of {error:.1%}")


@click.command(help=__doc__.splitlines()[0])
@click.option("--ads", type=click.Path(exists=True, file_okay=False, path_type=Path), required=True)
@click.option("--detector", help="Another DETR than the small preset's.")
@click.option("--encoder", help="Another SigLIP than the presets'.")
@click.option("--count", default=_ADS, help="How many of the ads to use.")
def main(ads: Path, detector: str | None, encoder: str | None, count: int) -> None:
    extractor = Extractor(NetworkChoice("small", detector, encoder=encoder).resolve(), runtime := Measuring())
    extractor.load(list(PARTS))
    for picture in tqdm(_pictures(ads, count), "Measuring", unit=" ads"):
        extractor(picture, list(PARTS))
    write_ranges(runtime, eight_bits.FOLDER)


if __name__ == "__main__":
    main()
