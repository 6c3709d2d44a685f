"""`lfjax restore`, `denoise`, `darken` and `import-weights`."""

import functools
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lfjax.cli.batch import transform_each
from lfjax.cli.options import Force, Output, Reader, Sources, reads_light_fields
from lfjax.cli.progress import progress_bar, say
from lfjax.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from lfjax.api.dark import Findings, WhiteBalance
    from lfjax.io import Loaded


@reads_light_fields
def restore(
    sources: Sources,
    output: Output,
    reader: Reader,
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="fast, best, paper, classic or a model file.")
    ] = "fast",
    exposure: Annotated[
        float, typer.Option(metavar="STOPS", help="Brighter than natural, or darker if negative.")
    ] = 0.0,
    black_level: Annotated[
        float | None,
        typer.Option(
            metavar="VALUE",
            help="The stored value of black, such as 2048, or under 1 its share of white.",
        ),
    ] = None,
    white_balance: Annotated[
        str | None,
        typer.Option(
            metavar="auto|R,G,B", help="Take out the light's colour, or apply these gains."
        ),
    ] = None,
    same_tone: Annotated[
        bool, typer.Option("--same-tone", help="One curve for all inputs, as for a video's frames.")
    ] = False,
    force: Force = False,
) -> None:
    """Make dark light fields bright and clean."""
    from lfjax import models
    from lfjax.api import dark
    from lfjax.dark.fast.restorer import check_shape

    balance = _white_balance(white_balance)
    dark.check_options(exposure, None, balance)
    restorer = models.load(model, job="dark")

    def readable() -> Iterator["np.ndarray"]:
        for source in sources:
            with suppress(InputError):  # It is reported in its turn.
                lf = reader.load(source, quiet=True).lf
                check_shape(lf.shape)
                yield lf

    shared: dict[str, Any] = {}

    def transform(source: Path, loaded: "Loaded") -> "np.ndarray":
        black = _share_of_white(black_level, loaded.white)
        options: dict[str, Any] = {"black_level": black, "white_balance": balance}
        if same_tone and not shared:  # only now, so that a bad output is refused first
            shared["curve"] = dark.tone_curve(readable(), model=restorer, **options)
        options = shared or options
        with progress_bar("Restoring") as progress:
            run = functools.partial(
                dark.restore,
                loaded.lf,
                model=restorer,
                exposure=exposure,
                progress=progress,
                **options,
            )
            if not dark.has_two_steps(restorer):
                return run()
            result = run(return_findings=True)
        return _reported(source, loaded, *result)

    transform_each(sources, output, reader, transform, force=force, also_read=[Path(model)])


@reads_light_fields
def denoise(
    sources: Sources,
    output: Output,
    reader: Reader,
    model: Annotated[
        str, typer.Option(metavar="NAME|FILE", help="fast, best, classic or a model file.")
    ] = "fast",
    force: Force = False,
) -> None:
    """Remove the noise of light fields, and leave their tone and colour as they are."""
    from lfjax.api import dark

    denoiser = dark.load_in_two_steps(model, "only denoise")

    def transform(source: Path, loaded: "Loaded") -> "np.ndarray":
        with progress_bar("Denoising") as progress:
            result = dark.denoise(
                loaded.lf, model=denoiser, return_findings=True, progress=progress
            )
        return _reported(source, loaded, *result)

    transform_each(sources, output, reader, transform, force=force, also_read=[Path(model)])


def _reported(
    source: Path, loaded: "Loaded", lf: "np.ndarray", findings: "Findings"
) -> "np.ndarray":
    say(f"{source}: {findings.describe(loaded.white)}")
    return lf


def _share_of_white(black_level: float | None, white: float) -> float | None:
    if black_level is None or 0 <= black_level < 1:
        return black_level
    if not 0 <= black_level < white:
        raise InputError(
            f"the black level must be from 0 to under white ({white:g}), not {black_level:g}"
        )
    return black_level / white


def _white_balance(text: str | None) -> "WhiteBalance":
    if text is None:
        return None
    try:
        return "auto" if text == "auto" else [float(gain) for gain in text.split(",")]
    except ValueError:
        raise InputError(
            f"the white balance must be auto or gains such as 2,1,1.5, not {text!r}"
        ) from None


@reads_light_fields
def darken(
    sources: Sources,
    output: Output,
    reader: Reader,
    noise: Annotated[
        str,
        typer.Option(metavar="paper|camera", help="The paper's recipe, or a realistic camera."),
    ] = "paper",
    seed: Annotated[int, typer.Option(metavar="N", help="Picks the camera and its noise.")] = 0,
    force: Force = False,
) -> None:
    """Simulate dark captures of light fields."""
    from lfjax.api import darkening

    darkening.check_options(noise, seed)
    transform_each(
        sources,
        output,
        reader,
        lambda _, loaded: darkening.darken(loaded.lf, noise=noise, seed=seed),
        force=force,
    )


def import_weights(
    checkpoint: Annotated[Path, typer.Argument(help="The PyTorch file that the authors released.")],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The model file to write.")
    ],
    force: Force = False,
) -> None:
    """Convert the paper's released checkpoint to a model file. Needs PyTorch."""
    from lfjax import models
    from lfjax.api.released_weights import read_checkpoint
    from lfjax.io import check_output

    check_output(output, force=force, inputs=[checkpoint])
    models.save(output, read_checkpoint(checkpoint), force=force)
    say(f"Wrote {output}")
