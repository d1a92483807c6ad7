"""Arguments and options that several commands share."""

from collections.abc import Sequence
from pathlib import Path

import click

from lcasim.errors import InputError, suggestion

PATH = click.Path(path_type=Path)

study = click.argument("study", type=PATH)
folder = click.argument("folder", type=PATH, metavar="DIR")
out = click.option("--out", type=PATH, metavar="DIR", help="The folder for the results.  [default: results/NAME]")
only = click.option("--only", multiple=True, metavar="FACTOR=LEVEL", help="Keep only this level. Repeatable.")
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY.PATH=YAML", help="Override a key of the study. Repeatable."
)
replications = click.option("--replications", type=int, metavar="R", help="Override the number of replications.")
hooks = click.option(
    "--hooks", type=PATH, metavar="FILE", help="Run this Python file, for the hooks that the study names."
)
jobs = click.option(
    "--jobs", type=click.IntRange(1, 1024), metavar="N", help="Worker processes.  [default: the CPUs available]"
)
scheduler = click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
retry_crashed = click.option("--retry-crashed", is_flag=True, help="Run again the replications whose workers died.")


def choices(option: str, texts: Sequence[str], known: Sequence[str]) -> list[str]:
    """Of an option that can be repeated, or given a list with commas."""
    words = [word for text in texts for word in text.lower().replace(",", " ").split()]
    for word in words:
        if word not in known:
            raise InputError(f"{option} {word}: there is no such format. {suggestion(word, known)}")
    return list(dict.fromkeys(words))
