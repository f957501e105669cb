"""Boxes and region features from one pass of DETR's ResNet."""

import numpy as np
from PIL import Image

from ...data.store.networks import Detector
from ...data.text_files import read_json
from .. import hub
from ..networks.detr import DetrNetwork, cell_positions
from ..networks.weights import Weights
from ..pixels import bucket_size, channel_statistics
from ..runtimes.maths import Graph, Input, Runtime
from .boxes import GRID_SIDE, Regions, choose_boxes
from .roi import roi_align


class Detr:
    def __init__(self, record: Detector, runtime: Runtime) -> None:
        folder, self._pixels = hub.locate("detector", record, "preprocessor_config.json"), record.pixels
        with Weights(folder, "detr") as weights:
            network = DetrNetwork(weights, channel_statistics(read_json(folder / "preprocessor_config.json")))
            inputs = [Input((-1, -1, 3), np.uint8), Input((-1, network.width))]
            self._run = runtime.load(Graph(network, inputs, f"detr-{record.checksum}"))
        self.objects, self._stride, self._width = network.objects, network.stride, network.width

    def __call__(self, image: Image.Image) -> Regions:
        size = bucket_size(image, self._pixels)
        columns, rows = (side // self._stride for side in size)
        pixels = np.asarray(image.resize(size, Image.Resampling.BILINEAR))
        (features,), (states,) = self._run(pixels[None], cell_positions(rows, columns, self._width))
        chosen, features = choose_boxes(*self.objects(states)), features.reshape(rows, columns, -1)
        whole = np.array([[0, 0, columns, rows]])
        pooled = roi_align(features, chosen.boxes * (columns, rows, columns, rows), 1)[:, 0, 0]
        return Regions(chosen, pooled, roi_align(features, whole, GRID_SIDE)[0])
