"""Building blocks of the networks. Images are [..., H, W, C]."""

from lfjax.compiling import jit
from lfjax.nn.convolution import Conv, conv
from lfjax.nn.shuffle import pixel_shuffle, pixel_unshuffle

__all__ = ["Conv", "conv", "jit", "pixel_shuffle", "pixel_unshuffle"]
