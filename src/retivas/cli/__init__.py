"""The `retivas` command. Each command parses, calls the library and shows what came of it.

Commands reach the library through the lazy names of `retivas`, so `--help` loads nothing heavy.
"""

import atexit
import gc
import io
import os
import sys

import typer

from retivas.cli import browser, evaluating, models, registering, segmenting
from retivas.cli.common import Version
from retivas.errors import RetivasError, UsageError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for group in (segmenting, registering, models, evaluating, browser):
    for command in group.COMMANDS:
        app.command()(command)


@app.callback()
def _retivas(version: Version = False) -> None:
    """Find and measure the blood vessels in photographs of the retina."""


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 if all was done, 1 if some input failed, and 2 if the call itself is wrong."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Redirected output on Windows has a code page that cannot spell every file name.
        sys.stdout.reconfigure(errors="backslashreplace")
    if arguments is None:
        _tune_process()
    try:
        app(arguments, prog_name="retivas")
    except (RetivasError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _tune_process() -> None:
    # Looking for plugins reads the metadata of every package that is installed.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    atexit.register(_leave_libraries)


def _leave_libraries() -> None:
    """The system frees them far sooner than Python would. PyTorch's would each report a leak."""
    if "torch" not in sys.modules:
        gc.freeze()
