"""The `lfjax` command: its subcommands, and what they all share."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import typer

from lfjax.cli import coded, dark, demo, files, geometry, training, view
from lfjax.cli.batch import report
from lfjax.errors import InputError

app = typer.Typer(
    help="Restore dark light fields, and reconstruct light fields from one coded image.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _group() -> None:
    pass


app.command()(demo.demo)
app.command()(dark.restore)
app.command()(dark.denoise)
app.command()(dark.darken)
app.command()(coded.encode)
app.command()(coded.reconstruct)
app.command()(geometry.depth)
app.command()(geometry.refocus)
app.command()(view.view)
app.command()(files.info)
app.command()(files.convert)
app.command()(files.compare)
app.command()(dark.import_weights)
app.command()(training.train)
app.command("eval")(training.evaluate)


def main(arguments: Sequence[str] | None = None) -> None:
    """Runs the command line. Bad input ends it with one line and status 1."""
    cache_compilations()
    # Libraries would print their own account of a file that we report in one line.
    logging.getLogger("tifffile").disabled = True
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    # Unwinding removes a half-written output, which the default handler would leave.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(arguments, prog_name="lfjax")
    except (InputError, MemoryError) as error:
        report(error)
        sys.exit(1)


def cache_compilations() -> None:
    """Keeps compiled programs for the next run. JAX reads these variables when it is imported."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with suppress(OSError, RuntimeError):  # no home, or one that can't be written
            folder = _user_cache() / "lfjax" / "jax"
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            if os.access(folder, os.W_OK | os.X_OK):
                os.environ["JAX_COMPILATION_CACHE_DIR"] = str(folder)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_ENTRY_SIZE_BYTES", "-1")


def _user_cache() -> Path:
    if folder := os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA"):
        return Path(folder)
    return Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
