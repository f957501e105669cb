"""Spread extraction over a Ray cluster. Ray schedules the tasks, and runs again those whose worker dies.

Every node needs coatt, and the images and the store at the same paths.
"""

import contextlib
import functools
import importlib.util
import json
import logging
import math
import os
import sys
from collections.abc import Iterator
from typing import Any
from unittest import mock

from ...data.errors import CoattError
from .shard_job import Job, Progress, run_job

_TASK_IMAGES = {"CPU": 128, "GPU": 1024}
_RETRIES = 5


@functools.lru_cache(maxsize=1)
def _extractor(networks: str, cores: int) -> Any:
    """Ray reuses its worker processes, so each loads the networks once."""
    from ..extractor import Extractor

    return Extractor(json.loads(networks), cores)


def _task(job: Job, cores: int) -> list[Progress]:
    return list(run_job(job, lambda: _extractor(json.dumps(job.origin["networks"]), cores)))


@contextlib.contextmanager
def private_cluster() -> Iterator[None]:
    """Nodes that start in this block use the loopback address, and have no dashboard process.

    Ray starts that process even with the dashboard and usage statistics off, and it then asks
    the cloud providers' metadata addresses where it is running. No setting prevents that.
    """
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # it holds on Linux too
    with (
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _connect(address: str) -> Any:
    if not importlib.util.find_spec("ray"):
        raise CoattError('Ray is not installed. In coatt\'s checkout, run: pip install ".[ray]"')
    try:
        with private_cluster() if address == "local" else contextlib.nullcontext():
            import ray

            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise CoattError(
            f"Cannot reach Ray at {address}. Start it with `ray start --head`, or use --ray local."
        ) from error
    return ray


def run_on_cluster(job: Job, address: str) -> Iterator[Progress]:
    with contextlib.redirect_stdout(sys.stderr):  # Ray prints its warnings among our results
        yield from _run(job, address)


def _run(job: Job, address: str) -> Iterator[Progress]:
    ray = _connect(address)
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        with_gpu = [node for node in nodes if node.get("GPU")]
        unit = "GPU" if with_gpu else "CPU"
        cores = max(1, min((int(node.get("CPU", 0) // node["GPU"]) for node in with_gpu), default=1))
        slots = max(1, sum(node.get(unit, 0) for node in nodes))
        size = min(_TASK_IMAGES[unit], math.ceil(len(job.files) / slots / 2))
        # By default Ray would start a new process, and so load the networks, for each GPU task.
        task = ray.remote(num_cpus=cores, num_gpus=int(bool(with_gpu)), max_retries=_RETRIES, max_calls=0)(_task)
        parts = (job._replace(files=job.files[at : at + size]) for at in range(0, len(job.files), size))
        pending = [task.remote(part, cores) for part in parts]
        while pending:
            finished, pending = ray.wait(pending)
            yield from ray.get(finished[0])
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or error
        reason = str(cause).strip().splitlines()[-1]
        raise CoattError(f"A Ray task failed: {reason} Finished shards are kept for the next run.") from error
    finally:
        ray.shutdown()
