"""What spares the suite from doing the same slow work hundreds of times."""

import functools
from collections import OrderedDict

from coatt.data.files import checksum
from coatt.extract.runtimes.maths import Network

# Imported once by the fork server, and not by each of its children.
PRELOADED = [
    "coatt.extract.encoders.ocr",
    "coatt.extract.encoders.siglip",
    "coatt.extract.extractor",
    "coatt.extract.regions.detr",
    "coatt.extract.runtimes.on_cpu",
    "coatt.pipeline.stages.extraction",
    "coatt.pipeline.stages.training",
    "coatt.train.fitting",
    "hypothesis",
    "scipy.optimize",
    "torch._dynamo",
    "transformers",
]
_MOST_REMEMBERED = 500


class _Remembering(Network):
    def __init__(self, network):
        self._network, self._outputs = network, OrderedDict()

    def start(self, pixels):
        key = pixels.shape, checksum(pixels.tobytes())
        self._outputs[key] = outputs = self._outputs.pop(key, None) or self._network(pixels)
        if len(self._outputs) > _MOST_REMEMBERED:
            self._outputs.popitem(last=False)
        return lambda: [output.copy() for output in outputs]


def share_the_ocr(monkeypatch):
    """Its networks have no tiny stand-ins. Each is compiled once for a kind of runtime, and runs once for an input."""
    from coatt.extract.runtimes.on_cpu import CpuRuntime

    load, note, networks = CpuRuntime.load, CpuRuntime.onnx_note, {}

    def load_once(runtime, graph):
        if not graph.name.startswith("ocr-"):
            return load(runtime, graph)
        if (key := (runtime.name, graph.name)) not in networks:
            networks[key] = _Remembering(load(runtime, graph))
        return networks[key]

    monkeypatch.setattr(CpuRuntime, "load", load_once)
    monkeypatch.setattr(CpuRuntime, "onnx_note", staticmethod(functools.cache(functools.partial(note, None))))
