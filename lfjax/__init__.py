"""Restore dark light fields, and reconstruct light fields from one coded image.

A light field is a float32 array [S, T, H, W, C] in [0, 1]. Names load on first use, so that
reading and converting files does not wait for JAX.
"""

import importlib
from typing import Any

_HOMES = {
    "InputError": "lfjax.errors",
    "read": "lfjax.io",
    "write": "lfjax.io",
    "denoise": "lfjax.api.dark",
    "restore": "lfjax.api.dark",
    "tone_curve": "lfjax.api.dark",
    "darken": "lfjax.api.darkening",
    "encode": "lfjax.api.coded",
    "reconstruct": "lfjax.api.coded",
    "disparity": "lfjax.api.geometry",
    "refocus": "lfjax.api.geometry",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lfjax' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
