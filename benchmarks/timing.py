"""Time warm work, and whole commands."""

import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from coatt.data.pictures.finding import walk

ROUNDS = 3

# A child's peak starts from its parent's, so a small process stands between the command and this one.
_MEASURE = """
import resource, subprocess, sys, time
began = time.perf_counter()
done = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
print(time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6)
sys.exit(done.returncode and done.stderr)
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float  # at its peak, mapped files included

    def __str__(self) -> str:
        return f"{self.seconds:.3g} s, {self.gigabytes:.1f} GB"


def command(*words: object, **environment: str) -> Cost:
    printed = subprocess.check_output([sys.executable, "-c", _MEASURE, *map(str, words)], env=os.environ | environment)
    return Cost(*map(float, printed.split()))


def seconds_each(work: Callable[[Any], object], items: Sequence[Any], count: int) -> float:
    """The median of three rounds of `count` items, after one to warm up."""
    times = []
    for start in range(0, (ROUNDS + 1) * count, count):
        part, began = items[start : start + count], time.perf_counter()
        work(part)
        times.append((time.perf_counter() - began) / len(part))
    return statistics.median(times[1:])


def pictures(ads: Path) -> list[Path]:
    found = [ads / name for name in walk(ads).images]
    return random.Random(1).sample(found, len(found))
