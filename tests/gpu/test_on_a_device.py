"""The code for GPUs, on seeded weights. It runs on the CPU too; `./run gpu` runs it on a card."""

import threading
from pathlib import Path

import numpy as np
import pytest
import torch

from benchmarks import gpu
from benchmarks.synthetic import planted_task
from coatt.data.device import Device, pick_device
from coatt.data.pictures.decoding import open_ad
from coatt.data.store.parts import PARTS
from coatt.data.text.spaces import unit
from coatt.extract.encoders.siglip import TextTower
from coatt.extract.extractor import Extractor
from coatt.extract.runtimes.choice import pick_runtime
from coatt.extract.runtimes.maths import Graph, Input
from coatt.extract.runtimes.on_gpu import GpuRuntime
from coatt.pipeline import CoattError, NetworkChoice, TrainSettings, train

CPU = Device(torch.device("cpu"), torch.float32)


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "cpu":
        return CPU
    assert pick_device().place.type == "cuda", "torch finds no GPU that it can use"
    return pick_device()


def extracted(networks, runtime, ads):
    extractor = Extractor(networks, runtime)
    extractor.load(PARTS)
    return list(extractor.workers.map(ads, lambda ad: extractor(ad, PARTS)))


def test_batches_give_what_the_cpu_gives_for_each_ad_alone(device, networks, sample):
    networks, ads = NetworkChoice(**networks).resolve(), [open_ad(sample / f"synthetic-{at:03}.jpg") for at in range(6)]
    # Beside a real card there may be no OpenVINO.
    reference = pick_runtime(may_use_gpu=False) if device == CPU else GpuRuntime(CPU, 1, most_calls=1)
    runtime = GpuRuntime(device, 2)
    together, alone = (extracted(networks, one, ads) for one in (runtime, reference))
    for name in ("embedding", "cell_embeddings", "pooled", "grid"):
        ours, theirs = (unit(np.float32([record[name] for record in records])) for records in (together, alone))
        assert (ours * theirs).sum(-1).min() > 0.99, name
    ours, theirs = ([set(record["printed_text"].item().split()) for record in records] for records in (together, alone))
    assert sum(len(one & other) for one, other in zip(ours, theirs, strict=True)) >= 0.9 * sum(map(len, theirs)) > 0
    ours, theirs = (TextTower(networks.encoder, one)(["buy this car", "love nature"]) for one in (runtime, reference))
    assert (ours * theirs).sum(1).min() > 0.99


class Doubler:
    """A network that notes its batches, and has memory for so many items."""

    def __init__(self, device, room):
        self.room, self.batches, self.may_start = room, [], threading.Event()
        self.network = GpuRuntime(device, 1).load(Graph(self.forward, [Input((-1,))]))

    def forward(self, _, values):
        self.may_start.wait()
        if len(values) > self.room:
            raise torch.OutOfMemoryError
        self.batches.append(tuple(values.shape))
        return [values + values]

    def __call__(self, inputs):
        waiting = list(map(self.network.start, inputs))
        self.may_start.set()
        return [wait()[0].tolist() for wait in waiting]


def test_waiting_calls_are_batched_by_shape(device):
    doubler, inputs = Doubler(device, 99), [np.full((1 + at % 2, 3 + at % 3), at, np.float32) for at in range(30)]
    assert doubler(inputs) == [(2 * values).tolist() for values in inputs]
    assert len(doubler.batches) <= 4 and sum(items for items, _ in doubler.batches) == 45


def test_out_of_memory_shrinks_the_batch_and_then_says_so(device):
    doubler, inputs = Doubler(device, 2), [np.full((1, 3), at, np.float32) for at in range(20)]
    assert doubler(inputs) == [(2 * values).tolist() for values in inputs] and (2, 3) in doubler.batches
    with pytest.raises(CoattError, match="GPU is busy"):
        Doubler(device, 0)(inputs)


@pytest.mark.gpu
def test_the_papers_model_learns_on_a_card():
    planted_task(Path("feats.h5"), 2000, size=64, things=10, symbols=4)
    history = train("feats.h5", settings=TrainSettings("vse-coatt-wt", epochs=5))["history"]
    assert pick_device().place.type == "cuda" and history[-1]["loss"] < history[1]["loss"]


def test_the_benchmark_runs(device, networks, sample, tmp_path):
    assert min(gpu.compare(device, networks, sorted(sample.glob("*.jpg"))[:4], tmp_path)) > 0
