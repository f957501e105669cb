"""What can be known of a GPU run without one. Fake tensors have a device but no values, so reading one fails."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch._subclasses import fake_tensor
from torch._subclasses.fake_tensor import FakeTensorMode

from benchmarks.synthetic import planted_task
from coatt.data import device as devices
from coatt.data.device import Device
from coatt.data.store.parts import PARTS
from coatt.extract.encoders.siglip import TextTower
from coatt.extract.extractor import Extractor
from coatt.extract.runtimes.on_gpu import GpuRuntime, forward
from coatt.extract.runtimes.torch_maths import TorchMaths
from coatt.pipeline import Coatt, CoattError, NetworkChoice, Store, TrainSettings
from coatt.train import loop
from coatt.train.batches import batches
from coatt.train.models import ranker
from coatt.train.models.vse import Vse

from ..conftest import refusal

CUDA = torch.device("cuda", 0)


@pytest.fixture(scope="module")
def graphs(networks):
    found, runtime = [], GpuRuntime(Device(torch.device("cpu"), torch.float32), 1)
    runtime.load = found.append
    networks = NetworkChoice(**networks).resolve()
    Extractor(networks, runtime).load(PARTS)
    TextTower(networks.encoder, runtime)
    return found


def two_items(given):
    """A picture of 64 x 64 pixels gives DETR four cells."""
    dtype, free_size = (torch.uint8, 64) if given.dtype == np.uint8 else (torch.float32, 4)
    return torch.empty([2, *(size if size > 0 else free_size for size in given.shape)], dtype=dtype, device=CUDA)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_every_network_stays_on_the_card_and_never_waits_for_it(graphs, dtype, monkeypatch):
    monkeypatch.setattr(fake_tensor, "CONSTANT_NUMEL_LIMIT", -1)  # it would really upload the smallest
    assert len(graphs) == 7
    for graph in graphs:
        with FakeTensorMode():
            inputs = list(map(two_items, graph.inputs))
            outputs = forward(graph, TorchMaths(Device(CUDA, dtype)), Device(CUDA, dtype), inputs)
        assert all(output.device == CUDA and len(output) == 2 for output in outputs)


def test_the_papers_model_stays_on_the_card_with_its_lstm_in_float32(monkeypatch):
    planted_task(Path("feats.h5"), 40, size=16)
    store, rows, seen = Store("feats.h5"), np.arange(40), []
    model = Vse.for_training(TrainSettings("vse-coatt").complete(), store, rows, store.coder, None)
    batch = next(batches(store, rows, 16, np.random.default_rng(0), False))
    model.device = Device(CUDA, torch.bfloat16)
    # Torch's own LSTM would ask cuDNN for a handle.
    model.read.lstm.forward = lambda words: seen.append(torch.is_autocast_enabled("cuda")) or [words]
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    with FakeTensorMode(allow_non_fake_inputs=True), torch.no_grad():
        state = {name: torch.empty(value.shape, device=CUDA) for name, value in model.state_dict().items()}
        scores = torch.func.functional_call(model, state, (store, batch.rows, batch.statements))
        own, negative = (torch.empty(mask.shape, dtype=torch.bool, device=CUDA) for mask in batch[2:])
        loss = model.loss(scores, own, negative)
    assert loss.device == CUDA and seen == [False]


@pytest.mark.parametrize(
    ("capability", "built", "place"),
    [
        ((7, 0), "sm_75 sm_80 sm_90 compute_120", "cpu"),
        ((8, 9), "sm_75 sm_86 sm_90", "cuda"),
        ((12, 0), "sm_80 sm_90", "cpu"),
        ((12, 0), "sm_80 compute_90", "cuda"),
    ],
)
def test_a_card_that_torch_has_no_code_for_is_passed_over(monkeypatch, caplog, capability, built, place):
    answers = {"is_available": True, "get_device_capability": capability, "get_arch_list": built.split()}
    for name, given in (answers | {"get_device_name": "Tesla V100", "is_bf16_supported": True}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, given=given, **__: given)
    monkeypatch.setattr(devices, "_has_kernels", devices._has_kernels.__wrapped__)
    assert devices.pick_device().place.type == place
    assert ("no code for the Tesla V100" in caplog.text) == (place == "cpu")


def test_float32_on_a_card_is_not_tf32():
    before = torch.backends.cudnn.allow_tf32
    with Device(CUDA, torch.float32).exactly():
        assert torch.backends.cudnn.enabled and not torch.backends.cudnn.allow_tf32
    assert torch.backends.cudnn.allow_tf32 == before


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB."),
        RuntimeError("CUDA error: CUDA-capable device(s) is/are busy or unavailable\nCUDA kernel errors might..."),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_a_busy_card_is_one_line(feats, monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr(loop.Trainer, "_step", fail)
    assert "GPU is busy" in refusal("train-coatt", "--feats", feats)
    monkeypatch.setattr(ranker.Ranker, "tensor", fail)
    with pytest.raises(CoattError, match="GPU is busy"):
        next(Coatt(feats).describe_in_parts())
