"""`lfjax info`, `convert` and `compare`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from lfjax.cli.batch import for_each, transform_each
from lfjax.cli.options import (
    Force,
    Json,
    Output,
    Reader,
    Sources,
    light_field_argument,
    reads_light_fields,
)
from lfjax.cli.progress import printable

_TURNS = ("transpose", "reverse_rows", "reverse_columns")


@reads_light_fields
def info(
    sources: Sources,
    reader: Reader,
    geometry: Annotated[
        bool, typer.Option("--geometry", help="Also find the disparity range and orientation.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show light fields' grid, size, bit depth and brightness."""
    from lfjax.io.summary import summarise

    def run(source: Path) -> None:
        loaded = reader.load(source)
        facts = {"path": str(source), **summarise(loaded)}
        if geometry:
            facts |= _geometry(loaded.lf, reader)
        print(json.dumps(facts) if as_json else _show_facts(facts), flush=True)

    for_each(sources, run)


@reads_light_fields
def convert(
    sources: Sources,
    output: Output,
    reader: Reader,
    bit_depth: Annotated[
        int | None,
        typer.Option(metavar="BITS", help="8 to 16, or 32 for floats. By default the input's."),
    ] = None,
    output_layout: Annotated[
        str | None,
        typer.Option(metavar="mosaic|lenslet", help="How an output image holds the views."),
    ] = None,
    view_format: Annotated[
        str, typer.Option(metavar="ENDING", help="The image format in an output folder.")
    ] = "png",
    force: Force = False,
) -> None:
    """Write light fields in another format."""
    transform_each(
        sources,
        output,
        reader,
        lambda _, loaded: loaded.lf,
        force=force,
        bit_depth=bit_depth,
        layout=output_layout,
        view_format=view_format,
    )


@reads_light_fields
def compare(
    result: Annotated[Path, light_field_argument("RESULT", "The light field to score.")],
    truth: Annotated[Path, light_field_argument("TRUTH", "Its reference.")],
    reader: Reader,
    per_view: Annotated[
        bool, typer.Option("--per-view", help="Also print each view's scores. JSON has them all.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Score a light field against its reference: PSNR and SSIM of views and EPIs."""
    fields = reader.read_pair(result, truth)

    from lfjax import metrics  # after reading, so that a bad file doesn't wait for JAX

    scores = metrics.score(*fields, per_view=True)
    views = {name: values.tolist() for name, values in scores.pop("views").items()}
    whole = {name: float(value) for name, value in scores.items()}
    protocols = {name: metrics.PROTOCOLS[name] for name in whole}
    if as_json:
        print(json.dumps({**whole, "views": views, "protocols": protocols}))
        return
    for name, value in whole.items():
        print(f"{name:15} {_show_score(name, value)}  {protocols[name]}")
    for name, rows in views.items() if per_view else ():
        print(f"\n{name} of each view")
        for row in rows:
            print(*(_show_score(name, value) for value in row))


def _show_score(name: str, value: float) -> str:
    return f"{value:7.{2 if 'psnr' in name else 4}f}"


def _geometry(lf: Any, reader: Reader) -> dict[str, Any]:
    from lfjax.api.geometry import survey

    found = survey(lf)
    # The new turn acts on a grid that the reading options have turned already.
    told = [getattr(reader, turn) for turn in _TURNS]
    if found.orientation.transpose:
        told[1:] = told[:0:-1]
    turns = [t for t, on in zip(_TURNS, told, strict=True) if on != getattr(found.orientation, t)]
    return {
        "disparity_range": list(found.disparity_range),
        "orientation": str(found.orientation),
        "upright_options": ["--" + turn.replace("_", "-") for turn in turns],
    }


def _show_facts(facts: dict[str, Any]) -> str:
    light = facts["brightness"]
    colours = "grey" if facts["channels"] == 1 else "RGB"
    lines = {
        "form": facts["form"],
        "grid": "{}x{} views (rows x columns)".format(*facts["grid"]),
        "size": "{}x{} pixels (height x width), {}".format(*facts["size"], colours),
        "depth": "floats" if facts["bit_depth"] == 32 else f"{facts['bit_depth']} bits",
        "brightness": f"mean {light['mean']:.4f}, from {light['min']:.4f} to {light['max']:.4f}",
    }
    if black := facts["black_views"]:
        lines["black views"] = f"{len(black)}; --views N keeps the central ones"
    if "orientation" in facts:
        lines["disparity"] = "{:.2f} to {:.2f} pixels a view".format(*facts["disparity_range"])
        lines["orientation"] = facts["orientation"]
        if facts["orientation"] != "upright":
            options = " ".join(facts["upright_options"]) or "no transposing or reversing"
            lines["orientation"] += f"; upright with {options}"
    rows = [facts["path"], *(f"  {name:12} {text}" for name, text in lines.items())]
    return "\n".join(map(printable, rows))
