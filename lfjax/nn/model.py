"""A network together with its weights."""

from typing import Any

import flax.struct

Params = dict[str, Any]


@flax.struct.dataclass
class Model:
    """A pytree, so a jitted function can take one: it is compiled once for each network."""

    network: Any = flax.struct.field(pytree_node=False)
    params: Params

    def apply(self, method: str, *arguments: Any) -> Any:
        return self.network.apply({"params": self.params}, *arguments, method=method)
