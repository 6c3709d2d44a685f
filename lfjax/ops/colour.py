"""Colour axes."""

import numpy as np

# Orthonormal. Rows: grey, red against blue, and green against both.
OPPONENTS = (np.array([[1, 1, 1], [1, 0, -1], [1, -2, 1]]) / np.sqrt([[3], [2], [6]])).astype("f")
