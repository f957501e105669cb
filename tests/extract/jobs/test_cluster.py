"""Extraction on real Ray clusters, all on the loopback address."""

import os
import shutil
import signal
import threading
import time
from pathlib import Path

import psutil
import pytest

from coatt.extract.jobs.cluster import private_cluster

from ...conftest import answer, run
from ...stores import assert_same_store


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


def test_two_nodes_equal_one_process_although_a_worker_is_killed(two_nodes, extract, sample, ads):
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
    assert list(answer(*extract(ads, "ray.h5", "--ray", "local"))["skipped"]) == ["broken.jpg"]
    run(*extract(ads))
    assert_same_store("ray.h5", "feats.h5")
