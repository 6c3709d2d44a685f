"""A quick look at a model in training: a few fixed patches of held-out scenes."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from lfjax import nn
from lfjax.data.sampling import Batch
from lfjax.metrics import field_psnr
from lfjax.models import Params


def validate(
    task: Any, network: Any, params: Params, patches: list[Batch]
) -> tuple[float, np.ndarray]:
    """The patches' mean PSNR, and a picture with a column each: input, result and truth."""
    params = jax.device_put(params, jax.local_devices()[0])
    looks = [_look(task, network, params, patch, index) for index, patch in enumerate(patches)]
    scores, columns = zip(*jax.device_get(looks), strict=True)
    return float(np.mean(scores)), np.concatenate(columns, axis=1)


@functools.partial(nn.jit, static_argnums=(0, 1))
def _look(
    task: Any, network: Any, params: Params, patch: Batch, index: int
) -> tuple[jax.Array, jax.Array]:
    outcome = task.predict(network, params, patch, jax.random.key(index))
    result, truth = outcome["result"].clip(0, 1), outcome["truth"]
    pictures = jnp.broadcast_arrays(outcome["input"], result[0, 0], truth[0, 0])
    return field_psnr(result, truth), jnp.concatenate(pictures)
