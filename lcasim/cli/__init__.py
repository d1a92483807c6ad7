"""The command line. Commands import what they need when they run, so that help is instant."""

import io
import logging
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import Any

import click

from lcasim import __version__
from lcasim.cli import cluster, studies
from lcasim.errors import InputError, LcasimError

DATA_COMMANDS = {
    "fit": "Fit mixture models to your own file.",
    "predict": "Give new cases their classes, by a fitted model.",
}


class _Commands(click.Group):
    """Loads the data commands only to run them, and turns errors and signals into a message and an exit status."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if name in DATA_COMMANDS:
            command = getattr(import_module("lcasim.cli.data"), name)
        return name, command, rest

    def invoke(self, ctx: click.Context) -> Any:
        _log_to_standard_error()
        _escape_what_streams_cannot_encode()
        signal.signal(signal.SIGTERM, _stop)
        signal.signal(signal.SIGINT, _stop)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (LcasimError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(2 if isinstance(error, InputError) else 1)
        except MemoryError:
            click.echo("Error: out of memory. Use a machine with more, or a smaller model.", err=True)
            sys.exit(1)
        except KeyboardInterrupt:
            has_folder = any(word.partition("=")[0] == "--out" for word in sys.argv)
            resumable = ctx.invoked_subcommand == "run" or (ctx.invoked_subcommand == "power" and has_folder)
            advice = " Finished work is saved. Run the same command again to go on." if resumable else ""
            click.echo(f"\nStopped.{advice}", err=True)
            sys.exit(1)


def _stop(number: int, frame: FrameType | None) -> None:
    for repeated in (signal.SIGINT, signal.SIGTERM):  # a second signal must not cut the last checkpoint short
        signal.signal(repeated, signal.SIG_IGN)
    raise KeyboardInterrupt


def _escape_what_streams_cannot_encode() -> None:
    """On Windows, output that goes to a file or pipe has an encoding with no Greek, for one."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def _log_to_standard_error() -> None:
    logger = logging.getLogger("lcasim")
    logger.handlers = [logging.StreamHandler()]
    logger.setLevel(logging.INFO)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="lcasim")
def main() -> None:
    """Monte Carlo studies and model fitting for mixture models."""


for command in (*studies.COMMANDS, *cluster.COMMANDS):
    main.add_command(command)
for name, summary in DATA_COMMANDS.items():
    main.add_command(click.Command(name, help=summary))
