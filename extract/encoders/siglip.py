"""SigLIP's two towers, which embed ads, their boxes and sentences into the picture space."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ...data.pictures.geometry import covered
from ...data.store.networks import Encoder
from ...data.store.parts import BOXES
from ...data.text.spaces import unit
from ...data.text_files import read_json
from .. import hub
from ..networks.siglip import ImageNetwork, TextNetwork
from ..networks.weights import Weights
from ..pixels import channel_statistics
from ..runtimes.maths import FAR_BELOW_ZERO, Graph, Input, Runtime
from .siglip_tokens import SiglipTokens

_WHOLE = np.array([[0, 0, 1, 1]], np.float32)


class ImageTower:
    def __init__(self, record: Encoder, runtime: Runtime) -> None:
        folder = hub.locate("encoder", record, "preprocessor_config.json")
        settings = read_json(folder / "preprocessor_config.json")
        with Weights(folder, "siglip") as weights:
            network = ImageNetwork(weights, channel_statistics(settings), 1 + BOXES, record.side)
            self._side, self._patches_a_side = network.side, network.patches_a_side
            inputs = [Input((self._side, self._side, 3), np.uint8), Input((1, 1 + BOXES, self._patches_a_side**2))]
            self._run = runtime.load(Graph(network, inputs, f"siglip-{record.checksum}", release=weights.release))
        self._resample = Image.Resampling(settings["resample"])

    def __call__(self, image: Image.Image, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Unit vectors of the whole picture and of up to 70 boxes; and vectors of a grid's cells, row by row."""
        shares = covered(np.resize(np.vstack([_WHOLE, boxes]), (1 + BOXES, 4)), self._patches_a_side)
        log_shares = np.log(shares, out=np.full_like(shares, FAR_BELOW_ZERO), where=shares > 0)
        pixels = np.asarray(image.resize((self._side, self._side), self._resample))
        (pooled,), (cells,) = self._run(pixels[None], log_shares[None, None])
        return unit(pooled[0]), unit(pooled[1 : 1 + len(boxes)]), cells


class TextTower:
    def __init__(self, record: Encoder, runtime: Runtime) -> None:
        folder = hub.locate("encoder", record, "tokenizer.json")
        with Weights(folder, "siglip") as weights:
            self._network = TextNetwork(weights)
            self._run = runtime.load(
                Graph(self._network, [Input(self._network.positions.shape)], is_batched=True, release=weights.release)
            )
        self._tokens = SiglipTokens(record, folder / "tokenizer.json", len(self._network.positions))

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        return unit(self._run(self._network.look_up(self._tokens(texts)))[0][:, 0])
