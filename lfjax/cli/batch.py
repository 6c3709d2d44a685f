"""Commands that take several inputs, where one bad file doesn't stop the others."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from lfjax.cli.options import Reader
from lfjax.cli.progress import say
from lfjax.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from lfjax.io import Loaded

_NAME = "{name}"


def transform_each(
    sources: Sequence[Path],
    output: str,
    reader: Reader,
    transform: Callable[[Path, "Loaded"], "np.ndarray"],
    *,
    force: bool,
    also_read: Sequence[Path] = (),
    bit_depth: int | None = None,
    **write_options: Any,
) -> None:
    """Writes what `transform` makes of each source, at `bit_depth` or else at the source's.

    An output is checked before its source is read, and may be no source nor any of `also_read`.
    """
    from lfjax.io import check_light_field_output, write

    def run(source: Path) -> None:
        target = targets[source]
        check_light_field_output(target, force=force, inputs=[*sources, *also_read])
        loaded = reader.load(source)
        lf, source_depth = transform(source, loaded), loaded.bit_depth
        del loaded  # frees the input before writing
        written = write(
            target, lf, force=force, bit_depth=bit_depth or source_depth, **write_options
        )
        fewer = bit_depth is None and written < source_depth <= 16
        say(f"Wrote {target}" + (f" in {written} bits, all this format holds" if fewer else ""))

    targets = dict(zip(sources, _targets(sources, output), strict=True))
    for_each(sources, run)


def for_each(sources: Sequence[Path], run: Callable[[Path], None]) -> None:
    """Runs on every source, reports those that fail, and then exits with status 1 if any did."""
    if len(sources) == 1:
        return run(sources[0])
    failed = 0
    for source in sources:
        try:
            run(source)
        except (InputError, MemoryError) as error:
            report(error, source)
            failed += 1
    if failed:
        say(f"{failed} of {len(sources)} light fields failed")
        raise typer.Exit(1)


def report(error: Exception, source: Path | None = None) -> None:
    """Prints an error as one line, with the file that caused it."""
    message = "out of memory" if isinstance(error, MemoryError) else str(error)
    if source is not None and not message.startswith(str(source)):
        message = f"{source}: {message}"
    say(f"Error: {message}")


def _targets(sources: Sequence[Path], output: str) -> list[str]:
    from lfjax.io.writing import names_folder

    if not output:
        raise InputError("the output path is empty")
    if _NAME not in output:
        if len(sources) == 1:
            return [output]
        if not names_folder(output):
            example = Path(output).with_stem(_NAME)
            raise InputError(
                f"{output}: several inputs need a folder, or a pattern such as '{example}'"
            )
        output = f"{Path(output, _NAME)}/"

    names = [source.resolve().name if source.is_dir() else source.stem for source in sources]
    first_with_name: dict[str, int] = {}
    for index, name in enumerate(names):
        first = first_with_name.setdefault(name.casefold(), index)
        if first != index:
            target = output.replace(_NAME, name)
            raise InputError(f"{sources[first]} and {sources[index]} would both become {target}")
    return [output.replace(_NAME, name) for name in names]
