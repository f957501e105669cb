"""Print refitted values beside the shipped ones, and how each does on held-out ads, as Markdown tables."""

from collections.abc import Mapping

import click
import numpy as np

from coatt.train.metrics import mean_interval

Measures = Mapping[str, np.ndarray]  # by the measure's name, one value for each held-out ad


def print_values(title: str, shipped: Mapping[str, object], refitted: Mapping[str, object]) -> None:
    click.echo(f"\n| {title} | Shipped | Refitted |\n|---|---|---|")
    for name, value in refitted.items():
        click.echo(f"| {name} | {shipped[name]} | {value} |")


def print_measures(shipped: Measures, refitted: Measures) -> None:
    """Differences are paired by ad, since an ad's boxes or statements are not independent."""
    click.echo("\n| Measure | Ads | Shipped | Refitted | Refitted less shipped (95% interval) |\n|---|---|---|---|---|")
    for name, new in refitted.items():
        old = shipped[name]
        difference = "{value:+.3f} ({low:+.3f} to {high:+.3f})".format(**mean_interval(new - old))
        click.echo(f"| {name} | {len(new)} | {old.mean():.3f} | {new.mean():.3f} | {difference} |")
