"""The network of Lamba and Mitra (WACV 2022)."""

from lfjax.dark.paper.network import Network, block_corners

__all__ = ["Network", "block_corners"]
