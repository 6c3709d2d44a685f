"""The weights that a run takes over from `init_from`."""

import logging
from collections.abc import Callable

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from lfjax import models
from lfjax.errors import InputError
from lfjax.models import Params
from lfjax.training.config import Config

log = logging.getLogger(__name__)


def starting_weights(config: Config, shapes: Params, untrained: Callable[[], Params]) -> Params:
    """`untrained` makes random weights of those `shapes`, which is slow, so only if need be."""
    assert config.init_from is not None
    params = models.load(config.init_from).params
    if set(params) & set(shapes):
        added, dropped = sorted({*shapes} - {*params}), sorted({*params} - {*shapes})
        if added:
            log.info("Not in init_from, so untrained: %s", ", ".join(added))
        if dropped:
            log.info("Not trained here, so left out: %s", ", ".join(dropped))
        fresh = untrained() if added or config.widen else shapes
        params = {name: params.get(name, layer) for name, layer in fresh.items()}
        if config.widen:
            params = widened(params, fresh)
    if jax.tree.map(np.shape, params) != jax.tree.map(np.shape, shapes):
        raise InputError(f"init_from: the weights of {config.init_from} don't fit this `model:`")
    return params


def widened(stored: Params, fresh: Params) -> Params:
    """`fresh`, with the stored weights in the first channels of each layer that can hold them.

    New channels feed none of the old ones at first, so those compute what they did.
    """
    result = flatten_dict(fresh)
    for path, old in flatten_dict(stored).items():
        new = np.array(result.get(path, old))
        if old.ndim == new.ndim and all(np.less_equal(old.shape, new.shape)):
            *inputs, outputs = map(slice, old.shape)
            new[..., outputs] = 0
            new[(*inputs, outputs)] = old
            old = new
        result[path] = old
    return unflatten_dict(result)
