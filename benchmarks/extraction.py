"""Time whole extraction and cold commands beside the first release, and beside the same networks run plainly.

python -m benchmarks.extraction --ads DIR [--avx2]

Run it in a clone, on an idle machine. The baselines need `pip install onnxruntime python-calamine`, and the
test extra. An ad's time is that of the command on many ads less that on one, so that no start counts.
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


def each_ad(many: Cost, one: Cost, count: int) -> Cost:
    return Cost((many.seconds - one.seconds) / (count - 1), many.gigabytes)


def cold(words: Sequence[object], environment: Mapping[str, str]) -> Cost:
    """The median of five runs. Each has a new number in place of {}, so no cache knows its sentences."""
    costs = [command(*(str(word).format(time.time_ns() % 99_991) for word in words), **environment) for _ in range(5)]
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def row(title: str, ours: Cost, theirs: Cost) -> None:
    click.echo(f"| {title} | {ours} | {theirs} | {theirs.seconds / ours.seconds:.2f}x |")


@click.command()
@click.option("--ads", type=click.Path(exists=True, file_okay=False, path_type=Path), required=True)
@click.option("--count", default=250, help="How many of them to use.")
@click.option("--avx2", "is_avx2", is_flag=True, help="Hold a better CPU back to AVX2.")
def main(ads: Path, count: int, is_avx2: bool) -> None:
    os.environ.update(AVX2 if is_avx2 else {})
    with tempfile.TemporaryDirectory() as name:
        scratch, paths = Path(name), pictures(ads)[:count]
        (many := scratch / "ads").mkdir()
        one, *_ = (Path(shutil.copy(path, many / f"{at}{path.suffix}")) for at, path in enumerate(paths))
        first, each = first_release(scratch, is_avx2), {}
        for title, preset, environment in (("first", "small", first), ("small", "small", {}), ("light", "light", {})):
            _, alone, together = (
                extraction(given, scratch / f"{title}-store", preset, environment) for given in (one, one, many)
            )
            each[title] = each_ad(together, alone, len(paths))
            click.echo(f"{title}: {together} for {len(paths)} ads, and {alone} for one", err=True)
        plain = subprocess.check_output([sys.executable, "-m", "benchmarks.plain_extraction", many], text=True)

        click.echo("| Work | coatt | Baseline | Ratio |\n|---|---|---|---|")
        row(f"An ad, small preset, against {FIRST_RELEASE}", each["small"], each["first"])
        row("The same, against the networks run plainly", each["small"], Cost(*map(float, plain.split())))
        row(f"An ad, light preset, against {FIRST_RELEASE}'s small", each["light"], each["first"])
        ours, theirs = (
            cold(["coatt", "search", "a fast car {}", "--feats", scratch / f"{title}-store/feats.h5"], environment)
            for title, environment in (("small", {}), ("first", first))
        )
        row("Cold `coatt search`", ours, theirs)
        row(
            "Cold `coatt describe AD.jpg`, against `coatt rank AD.jpg`",
            cold(["coatt", "describe", one, "--preset", "small"], {}),
            cold(["coatt", "rank", one, *(f"{text} {{}}" for text in STATEMENTS), "--preset", "small"], first),
        )


if __name__ == "__main__":
    main()
