"""Spread extraction over a Ray cluster. Ray schedules the tasks, and runs again those whose worker dies.

Every node needs coatt, and the images and the store at the same paths.
"""

import contextlib
import functools
import importlib.util
import logging
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple
from unittest import mock

from ...data.errors import CoattError
from ...data.process import keep_freed_memory
from ...data.store.networks import Networks
from .shard_job import Job, Progress, run_job

if TYPE_CHECKING:
    from ..extractor import Extractor

WORKER_BYTES = 2 * 2**30
_CPU_TASK_IMAGES, _GPU_TASK_IMAGES = 128, 1024
_RETRIES = 5
_OBJECT_STORE_BYTES = 200 * 2**20  # results go to disk; by default Ray would set aside 30% of the memory


class WorkerPlan(NamedTuple):
    """What each worker asks Ray for, and how many of them the cluster holds."""

    cores: int
    gpus: int
    memory: int
    workers: int


def plan_workers(nodes: Sequence[Mapping[str, float]]) -> WorkerPlan:
    """One for each GPU, or else for each core. Where memory is short, fewer workers share the cores."""
    unit = "GPU" if any(node.get("GPU") for node in nodes) else "CPU"
    nodes = [node for node in nodes if node.get(unit)]
    # Ray would wait for ever for a node with more memory than any has.
    memory = int(min(WORKER_BYTES, max((node.get("memory", 0) for node in nodes), default=WORKER_BYTES)))
    counts = [int(min(node[unit], node.get("memory", 0) // memory if memory else math.inf)) for node in nodes]
    cores = (int(node.get("CPU", 0) // count) for node, count in zip(nodes, counts, strict=True) if count)
    return WorkerPlan(max(1, min(cores, default=1)), int(unit == "GPU"), memory, max(1, sum(counts)))


@functools.lru_cache(maxsize=1)
def _extractor(networks: Networks, cores: int, full_precision: str) -> "Extractor":
    """Ray reuses its worker processes, so each loads the networks once."""
    from ..extractor import Extractor
    from ..runtimes.choice import pick_runtime

    keep_freed_memory()
    os.environ["COATT_FP32"] = full_precision  # the driver's, whatever the node was started with
    return Extractor(networks, pick_runtime(cores))


def _task(job: Job, cores: int, full_precision: str) -> list[Progress]:
    return list(run_job(job, lambda: _extractor(job.origin.networks, cores, full_precision)))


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


def _connect(address: str) -> ModuleType:
    if not importlib.util.find_spec("ray"):
        raise CoattError('Ray is not installed. In coatt\'s checkout, run: pip install ".[ray]"')
    local = address == "local"
    try:
        with (
            private_cluster() if local else contextlib.nullcontext(),
            # Under `uv run`, Ray would zip the working folder, ads and all, and upload it.
            mock.patch("ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
        ):
            import ray

            store = _OBJECT_STORE_BYTES if local else None
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False, object_store_memory=store)
    except (ConnectionError, ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split()).rstrip(".") or type(error).__name__
        unreachable = type(error) is ConnectionError  # a token's error is a kind of it
        way_out = "Start it with `ray start --head`, or use --ray local." if unreachable else "Or leave out --ray."
        raise CoattError(f"Cannot use Ray at {address}: {cause}. {way_out}") from error
    return ray


def run_on_cluster(jobs: Sequence[Job], address: str) -> Iterator[Progress]:
    with contextlib.redirect_stdout(sys.stderr):  # Ray prints its warnings among our results
        yield from _run(jobs, address)


def _run(jobs: Sequence[Job], address: str) -> Iterator[Progress]:
    ray = _connect(address)
    try:
        plan = plan_workers([node["Resources"] for node in ray.nodes() if node["Alive"]])
        # By default Ray would start a new process, and so load the networks, for each GPU task.
        task = ray.remote(
            num_cpus=plan.cores, num_gpus=plan.gpus, memory=plan.memory or None, max_retries=_RETRIES, max_calls=0
        )(_task)
        pending = []
        for job in jobs:
            size = min(
                _GPU_TASK_IMAGES if plan.gpus else _CPU_TASK_IMAGES, math.ceil(len(job.tasks) / plan.workers / 2)
            )
            pieces = (job._replace(tasks=job.tasks[at : at + size]) for at in range(0, len(job.tasks), size))
            pending += [task.remote(piece, plan.cores, os.environ.get("COATT_FP32", "")) for piece in pieces]
        while pending:
            finished, pending = ray.wait(pending)
            yield from ray.get(finished[0])
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", None) or error
        reason = str(cause).strip().splitlines()[-1]
        raise CoattError(f"A Ray task failed: {reason} Finished shards are kept for the next run.") from error
    finally:
        ray.shutdown()
