"""Augmentations that change how a clean patch [..., H, W, 3] looks, and move nothing."""

import cv2
import numpy as np

_GREY = np.full((3, 3), 1 / 3)


def soften(lf: np.ndarray, sigma: float) -> np.ndarray:
    """Each view through a softer lens. That also removes the grain of a photographed reference,
    which would otherwise teach a restorer to keep grain."""
    pictures = [cv2.GaussianBlur(view, (0, 0), sigma) for view in lf.reshape(-1, *lf.shape[-3:])]
    return np.reshape(pictures, lf.shape)


def vivid(lf: np.ndarray, saturation: float, tint: np.ndarray) -> np.ndarray:
    """Stronger colours, under a coloured light. Outdoor scenes have few of the saturated edges
    that print and plastic have."""
    matrix = _GREY * (1 + tint - tint.mean())[:, None] + saturation * (np.eye(3) - _GREY)
    return _mix(lf, matrix).clip(0, 1)


def bleed(lf: np.ndarray, sigma: float) -> np.ndarray:
    """Softer colours with grey as sharp as it was, as a Bayer sensor sees. Rendered scenes have
    sharper colours than any such camera, and `vivid` strengthens the colour of grain."""
    return (_mix(lf, _GREY) + soften(_mix(lf, np.eye(3) - _GREY), sigma)).clip(0, 1)


def _mix(lf: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return cv2.transform(lf.reshape(1, -1, 3), matrix).reshape(lf.shape)
