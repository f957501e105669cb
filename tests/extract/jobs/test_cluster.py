"""Extraction on real Ray clusters, all on the loopback address."""

import os
import shutil
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

from coatt.extract.jobs.cluster import WorkerPlan, plan_workers, private_cluster

from ...conftest import answer, refusal, run
from ...data.pictures.test_moving import save, slide
from ...data.pictures.test_pages import write_pdf
from ...stores import assert_same_store

GB = 2**30


@pytest.fixture
def two_nodes():
    with private_cluster():
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 10**8, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        cluster.add_node(**node)
        cluster.wait_for_nodes()
        yield cluster
        cluster.shutdown()


def kill_a_busy_worker(killed, done):
    while not done.is_set() and not killed:
        time.sleep(0.05)
        if list(Path("ray.shards").glob("*.h5")):
            for child in psutil.Process().children(recursive=True):
                if not killed and child.is_running() and "_task" in " ".join(child.cmdline()[:1]):
                    os.kill(child.pid, signal.SIGKILL)
                    killed.append(child.pid)


def test_two_nodes_equal_one_process_although_a_worker_is_killed(two_nodes, extract, sample, ads, monkeypatch):
    monkeypatch.setenv("COATT_FP32", "1")  # after the nodes have started, so that only the driver has it
    for path in sorted(sample.glob("*.jpg"))[3:16]:
        shutil.copy(path, ads)
    children = psutil.Process().children(recursive=True)
    assert not [child for child in children if any(word.endswith("dashboard.py") for word in child.cmdline())]
    killed, done = [], threading.Event()
    killer = threading.Thread(target=kill_a_busy_worker, args=(killed, done))
    killer.start()
    try:
        assert answer(*extract(ads, "ray.h5", "--ray", two_nodes.address))["stored"] == 16
    finally:
        done.set()
        killer.join()
    assert killed
    run(*extract(ads))
    assert_same_store("ray.h5", "feats.h5")


def test_a_local_cluster(ads, extract):
    (ads / "broken.jpg").write_text("no")
    write_pdf(ads / "leaflet.pdf", "Fresh bread", "Run further")
    for name in ("ads/clip.mp4", "ads/banner.gif"):
        save(name, [slide("navy", "Hot pizza")] * 10 + [slide("darkred", "Order now")] * 10)
    assert list(answer(*extract(ads, "ray.h5", "--ray", "local"))["skipped"]) == ["broken.jpg"]
    run(*extract(ads))
    assert_same_store("ray.h5", "feats.h5")


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ([{"CPU": 16, "memory": 64 * GB}], WorkerPlan(1, 0, 2 * GB, 16)),
        ([{"CPU": 16, "memory": 15 * GB}], WorkerPlan(2, 0, 2 * GB, 7)),
        ([{"CPU": 4, "memory": GB}], WorkerPlan(4, 0, GB, 1)),
        ([{"CPU": 2, "memory": 8 * GB}, {"CPU": 16, "GPU": 2, "memory": 64 * GB}], WorkerPlan(8, 1, 2 * GB, 2)),
    ],
)
def test_workers_fit_in_memory(nodes, expected):
    assert plan_workers(nodes) == expected


def test_the_cause_of_a_refusal_is_named_and_nothing_is_uploaded(ads, extract, monkeypatch):
    import ray

    for error, cause in [
        (RuntimeError("Version mismatch: The cluster was started with:\n    Ray: 2.9"), "started with: Ray: 2.9"),
        (ray.exceptions.AuthenticationError("No token was found."), "No token"),
        (ConnectionError("No answer."), "ray start"),
    ]:

        def init(*_, error=error, **options):
            assert not ray._private.worker._maybe_modify_runtime_env(options.get("runtime_env"), False)
            raise error

        monkeypatch.setattr(ray, "init", init)
        monkeypatch.setattr("ray._private.runtime_env.uv_runtime_env_hook._get_uv_run_cmdline", lambda: ["uv", "run"])
        message = refusal(*extract(ads, "feats.h5", "--ray", "127.0.0.1:6379"))
        assert cause in message and ("ray start" in message) == (type(error) is ConnectionError)
