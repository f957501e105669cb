"""Networks in eight bits, with ranges that are measured as the shipped ones are."""

import numpy as np
import pytest

from coatt.data.text.spaces import unit
from coatt.extract.runtimes import eight_bits
from coatt.extract.runtimes.maths import Conv, Graph, Input, Linear
from coatt.extract.runtimes.on_cpu import CpuRuntime
from fitting.ranges import Measuring, write_ranges

RNG = np.random.default_rng(0)
SIZES = np.exp(RNG.normal(0, 2, 64)).astype(np.float32)  # channels that differ a thousandfold, and are off centre
PADDED, SHORTCUT = (
    Conv(
        name,
        np.float32(RNG.normal(0, 0.05, (128, 64, side, side)) / SIZES[:, None, None]),
        np.ones(128, np.float32),
        1,
        side // 2,
    )
    for name, side in (("padded", 3), ("shortcut", 1))
)
LINEAR = Linear("vision_model.encoder.fc", np.float32(RNG.normal(0, 0.1, (96, 128))), np.ones(96, np.float32), "gelu")


def forward(maths, maps):
    maps = maths.relu(maths.conv(maps, PADDED) + maths.conv(maps, SHORTCUT))
    return [maths.linear(maths.transpose(maths.reshape(maps, 0, 0, -1), 0, 2, 1), LINEAR)]


def maps(seed):
    return np.float32(np.random.default_rng(seed).normal(0.5, 1, (1, 64, 30, 30)) * SIZES[:, None, None])


@pytest.fixture
def graph(tmp_path, monkeypatch):
    graph, runtime = Graph(forward, [Input((64, -1, -1))], "some-network"), Measuring()
    network = runtime.load(graph)
    for seed in range(10):
        network(maps(seed))
    write_ranges(runtime, tmp_path)
    monkeypatch.setattr(eight_bits, "FOLDER", tmp_path)
    return graph


def kernels(network):
    nodes = (node.get_rt_info() for node in network._compiled.result().get_runtime_model().get_ordered_ops())
    return [node["runtimePrecision"].value for node in nodes if node["layerType"] == "Convolution"]


def test_it_runs_in_bytes_and_gives_nearly_the_same(graph):
    full, quick = (CpuRuntime(1, 1, is_full).load(graph) for is_full in (True, False))
    assert kernels(quick) == ["u8"] * 3 and set(kernels(full)) == {"f32"}
    (ours,), (theirs,) = quick(maps(99)), full(maps(99))
    assert (unit(ours) * unit(theirs)).sum(-1).min() > 0.998  # at the padded edges too


def test_a_result_does_not_depend_on_what_ran_before(graph):
    network = CpuRuntime(1, 1, False).load(graph)
    first, _, again = (network(given)[0] for given in (maps(1), 100 * maps(2)[..., :9], maps(1)))
    assert (first == again).all()


def test_other_weights_get_no_ranges(graph):
    assert "u8" not in kernels(CpuRuntime(1, 1, False).load(graph._replace(name="another")))
