"""Modules whose forward pass is in the engine."""

from typing import Any, NoReturn, Self

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.nn.containers import ModuleList
from tapegrad.nn.module import Module, Parameter


def as_parameter(native: Tensor) -> Parameter:
    """The engine's own parameter, not a new one on the same elements."""
    parameter = Parameter.__new__(Parameter)
    Tensor.__init__(parameter, native)
    return parameter


class _Fixed(Module):
    """The engine would not notice a replaced parameter or submodule, so that is refused."""

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(current := vars(self).get(name), Module | Parameter) and value is not current:
            raise TypeError(
                f"{name} is part of a fused module and cannot be replaced; "
                "copy_() into its parameters"
            )
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        setattr(self, name, None)
        super().__delattr__(name)


class FusedPart(_Fixed, ModuleList):
    """A branch of a fused module. It gives access to parameters, and cannot run by itself."""

    def forward(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("this is part of a fused module, and cannot be called by itself")

    def _own_hooks(self) -> NoReturn:
        raise TypeError(
            "this is part of a fused module, so a hook on it would never run; an encoder takes "
            "inputs_embeds, output_hidden_states and output_attentions instead"
        )

    def train(self, mode: bool = True) -> NoReturn:
        raise TypeError("this is part of a fused module, which has one mode throughout")

    def extra_repr(self) -> str:
        return ", ".join(
            f"{name}={x.shape}" for name, x in vars(self).items() if isinstance(x, Parameter)
        )


class NativeModule(_Fixed):
    """Shows the parameters of one of the engine's modules as a tree of attributes."""

    def __init__(self, native: _C.Module) -> None:
        self._module = native
        for name, tensor in native.named_parameters():
            *branches, leaf = name.split(".")
            owner: Module = self
            for branch in branches:
                owner = vars(owner).setdefault(branch, FusedPart())
            setattr(owner, leaf, as_parameter(tensor))

    def train(self, mode: bool = True) -> Self:
        self.training = mode
        self._module.train(mode)
        for child in self.children():
            if not isinstance(child, FusedPart):
                child.train(mode)
        return self


def unpack(
    rows: Tensor, places: npt.NDArray[np.int64], batch: int, length: int, fill: float = 0
) -> Tensor:
    """Packed rows as [batch, length, width]: at their flat `places`, with `fill` elsewhere."""
    if len(places) < batch * length:
        sources = np.full(batch * length, len(places))
        sources[places] = np.arange(len(places))
        rows = _C.pad(rows, [0, 0, 0, 1], value=fill)[sources]
    return rows.reshape(batch, length, rows.shape[1])
