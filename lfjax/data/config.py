"""The `data:` section of a config, apart from its sources."""

import dataclasses

from lfjax.errors import InputError
from lfjax.io import parse_grid

Grid = tuple[int, int]


def require(condition: bool, key: str, expected: str, value: object) -> None:
    """Refuse a value out of range. The config reader puts the section's name before `key`."""
    if not condition:
        raise InputError(f"{key} must be {expected}, not {value!r}")


def require_at_least(minimum: float, section: object, *keys: str) -> None:
    for key in keys:
        value = getattr(section, key)
        require(value is None or value >= minimum, key, f"at least {minimum}", value)


def as_grid(key: str, value: int | str) -> Grid:
    """(rows, columns) from 9 or "3x5"."""
    try:
        return parse_grid(value)
    except InputError:
        raise InputError(f"{key} must be a grid such as 9 or 3x5, not {value!r}") from None


@dataclasses.dataclass(frozen=True)
class Augment:
    """How often each change is made to a patch."""

    flip: float = 0.5
    transpose: float = 0.0
    reverse: float = 0.0
    colour_swap: float = 0.0
    halve: float = 0.0
    soften: float = 0.0
    vivid: float = 0.0
    bleed: float = 0.0
    shear: tuple[int, ...] = (0,)
    tone: float = 0.0
    brightness: tuple[float, float] = (0.25, 0.55)

    def __post_init__(self) -> None:
        moves = "flip", "transpose", "reverse", "halve"
        for key in (*moves, "colour_swap", "soften", "vivid", "bleed", "tone"):
            require(0 <= getattr(self, key) <= 1, key, "a probability, 0 to 1", getattr(self, key))
        require(len(self.shear) > 0, "shear", "a list such as [-1, 0, 1]", [])
        low, high = self.brightness
        require(0 < low <= high < 1, "brightness", "[low, high] between 0 and 1", [low, high])
