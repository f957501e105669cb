"""Time whole extraction and cold commands beside the first release, and beside the same networks run plainly.

python -m benchmarks.extraction --ads DIR [--avx2]

Run it in a clone, on an idle machine. The baselines need `pip install onnxruntime python-calamine`, and the
test extra. An ad's time is that of the command on many ads less that on one, so that no start counts.
The programs take turns, since a shared machine's speed drifts by a fifth within minutes.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from .timing import Cost, command, pictures

FIRST_RELEASE = "669032d"
# Each library's own switch. ONNX Runtime, which runs the plain baseline's OCR, has none.
AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "OV_CPU_MAX_ISA": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "OPENBLAS_CORETYPE": "Haswell",
}
TURNS, COLD_RUNS = 4, 5
STATEMENTS = ("I should buy this car because it is safe", "I should not smoke")


def first_release(scratch: Path, is_avx2: bool) -> dict[str, str]:
    """The environment in which our commands run that commit's code."""
    (folder := scratch / "first/coatt").mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=Path(__file__).parent.parent)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return {"PYTHONPATH": str(folder.parent), "COATT_FP32": "1" if is_avx2 else ""}


def extraction(ads: Path, out: Path, preset: str, environment: Mapping[str, str]) -> Cost:
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    return command("extract-features", "--images", ads, "--out", out / "feats.h5", "--preset", preset, **environment)


def turn(paths: Sequence[Path], scratch: Path, first: Mapping[str, str]) -> dict[str, Cost]:
    """What an ad costs each program. Their stores are left in `scratch`."""
    ads, each = Path(tempfile.mkdtemp(dir=scratch)), {}
    one, *_ = (Path(shutil.copy(path, ads / f"{at}{path.suffix}")) for at, path in enumerate(paths))
    for title, preset, environment in (("small", "small", {}), ("first", "small", first), ("light", "light", {})):
        alone, together = (extraction(given, scratch / f"{title}-store", preset, environment) for given in (one, ads))
        each[title] = Cost((together.seconds - alone.seconds) / (len(paths) - 1), together.gigabytes)
    plain = subprocess.check_output([sys.executable, "-m", "benchmarks.plain_extraction", ads], text=True)
    return each | {"plain": Cost(*map(float, plain.split()))}


def cold(words: Sequence[object], environment: Mapping[str, str]) -> Cost:
    """It has a new number in place of {}, so no cache knows its sentences."""
    return command(*(str(word).format(time.time_ns() % 99_991) for word in words), **environment)


def row(title: str, pairs: Sequence[Sequence[Cost]]) -> None:
    """Each pair is ours and the baseline's."""
    ours, theirs = (
        Cost(statistics.mean(cost.seconds for cost in costs), max(cost.gigabytes for cost in costs))
        for costs in zip(*pairs, strict=True)
    )
    ratios = [other.seconds / own.seconds for own, other in pairs]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    click.echo(f"| {title} | {ours} | {theirs} | {theirs.seconds / ours.seconds:.2f}x | {spread} |")


@click.command()
@click.option("--ads", type=click.Path(exists=True, file_okay=False, path_type=Path), required=True)
@click.option("--count", default=200, help="How many of them to use.")
@click.option("--avx2", "is_avx2", is_flag=True, help="Hold a better CPU back to AVX2.")
def main(ads: Path, count: int, is_avx2: bool) -> None:
    os.environ.update(AVX2 if is_avx2 else {})
    with tempfile.TemporaryDirectory() as name:
        scratch, paths = Path(name), pictures(ads)[:count]
        first, ad = first_release(scratch, is_avx2), paths[0]
        for environment in ({}, first):  # fills the caches
            extraction(ad, scratch / "first-store", "small", environment)
        turns = [turn(paths[start::TURNS], scratch, first) for start in range(TURNS)]

        click.echo("| Work | coatt | Baseline | Ratio | In each turn |\n|---|---|---|---|---|")
        for title, ours, theirs in (
            (f"An ad, small preset, against {FIRST_RELEASE}", "small", "first"),
            ("The same, against the networks run plainly", "small", "plain"),
            (f"An ad, light preset, against {FIRST_RELEASE}'s small", "light", "first"),
        ):
            row(title, [(each[ours], each[theirs]) for each in turns])
        search, small = ["coatt", "search", "a fast car {}", "--feats"], ["--preset", "small"]
        for title, our_words, their_words in (
            (
                "Cold `coatt search`",
                [*search, scratch / "small-store/feats.h5"],
                [*search, scratch / "first-store/feats.h5"],
            ),
            (
                "Cold `coatt describe AD.jpg`, against `coatt rank AD.jpg`",
                ["coatt", "describe", ad, *small],
                ["coatt", "rank", ad, *(f"{text} {{}}" for text in STATEMENTS), *small],
            ),
        ):
            _, *pairs = ((cold(our_words, {}), cold(their_words, first)) for _ in range(1 + COLD_RUNS))
            row(title, pairs)


if __name__ == "__main__":
    main()
