"""The lfjax command, with the toy job added. `--then` separates commands, to start Python once."""

import importlib
import itertools
import sys
from pathlib import Path

import lfjax
from lfjax import models
from lfjax.cli.app import main

lfjax.__path__.append(str(Path(__file__).parent / "jobs"))
models.register("toy.mixer", importlib.import_module("lfjax.toy.mixer").Network)

if __name__ == "__main__":
    for separator, arguments in itertools.groupby(sys.argv[1:], "--then".__eq__):
        try:
            if not separator:
                main(list(arguments))
        except SystemExit as end:
            if end.code:
                raise
