"""The arguments and options that commands share, each declared once."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lfjax.cli.progress import say
from lfjax.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from lfjax.io import Loaded

_FORMS = "a mosaic or lenslet image, a folder of views, or a .npy, .npz, .mat or .h5 file"


def light_field_argument(metavar: str, description: str) -> Any:
    # Typer's own check would end a whole batch for one file that can't be read.
    return typer.Argument(metavar=metavar, help=description, readable=False)


Source = Annotated[Path, light_field_argument("LF", f"A light field: {_FORMS}.")]
Sources = Annotated[list[Path], light_field_argument("LF...", f"Each is {_FORMS}.")]
# Text, not a Path, which would drop the slash that marks a folder.
Output = Annotated[
    str,
    typer.Option(
        "--output",
        "-o",
        metavar="OUT",
        help="The ending picks the format: .png, .jpg, .tif, .webp (a mosaic), .gif, .npy, .npz, "
        ".mat, .h5, or none for a folder of views. For several inputs give a folder, or a "
        "pattern such as 'out/{name}.npy'.",
    ),
]
Force = Annotated[bool, typer.Option("--force", help="Replace outputs that exist.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one line for each result.")]


def _reading(name: str, description: str, metavar: str | None = None) -> Any:
    return typer.Option(name, help=description, metavar=metavar, rich_help_panel="Reading")


@dataclass(frozen=True)
class Reader:
    """Reads light fields as the options say, and tells the user what it had to work out."""

    grid: Annotated[
        str | None, _reading("--grid", "Rows and columns of views, if not found.", "9x9")
    ] = None
    layout: Annotated[
        str | None, _reading("--layout", "How one image holds the views.", "mosaic|lenslet")
    ] = None
    views: Annotated[int | None, _reading("--views", "Keep the central NxN views.", "N")] = None
    transpose: Annotated[bool, _reading("--transpose", "Swap rows and columns of views.")] = False
    reverse_rows: Annotated[bool, _reading("--reverse-rows", "Last row of views first.")] = False
    reverse_columns: Annotated[
        bool, _reading("--reverse-columns", "Last column of views first.")
    ] = False
    white_level: Annotated[
        float | None, _reading("--white-level", "The stored value of white, such as 4095.", "VALUE")
    ] = None

    def load(self, path: Path, *, hints: bool = False, quiet: bool = False) -> "Loaded":
        from lfjax.io import load

        loaded = load(path, **asdict(self), hints=hints)
        if loaded.findings and not quiet:
            say(f"{path}: {'; '.join(loaded.findings)}")
        return loaded

    def read(self, path: Path) -> "np.ndarray":
        return self.load(path).lf

    def read_pair(self, first: Path, second: Path) -> tuple["np.ndarray", "np.ndarray"]:
        """Two light fields of one shape. The grid and layout serve whichever file needs them."""
        one, other = (self.load(path, hints=True).lf for path in (first, second))
        if one.shape != other.shape:
            advice = "; --views N keeps the central views of both"
            raise InputError(
                f"{first} has {_show_shape(one.shape)}, but {second} has {_show_shape(other.shape)}"
                + (advice if one.shape[2:] == other.shape[2:] else "")
            )
        return one, other


def _show_shape(shape: tuple[int, ...]) -> str:
    rows, columns, height, width, channels = shape
    return f"{rows}x{columns} {'grey' if channels == 1 else 'RGB'} views of {height}x{width}"


def reads_light_fields(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command the reading options in place of its `reader: Reader` parameter."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> None:
        reader = Reader(**{field.name: arguments.pop(field.name) for field in fields(Reader)})
        command(reader=reader, **arguments)

    own = inspect.signature(command, eval_str=True).parameters.values()
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in (*own, *inspect.signature(Reader).parameters.values())
        if parameter.name != "reader"
    ]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options
