"""What all the models share: their outputs, and how a loaded one reaches its constructor."""

import os
from collections.abc import Callable
from typing import Any, TypeVar

import numpy.typing as npt

from tapegrad._C import Tensor
from tapegrad.models.config import Config
from tapegrad.nn import Module

Model = TypeVar("Model", bound=Module)
Settings = TypeVar("Settings", bound=Config)
Ids = Tensor | npt.ArrayLike
Path = str | os.PathLike[str]


class Output:
    def __getitem__(self, key: int | str) -> Tensor:
        """A field by name, or by position among those that are not None."""
        fields: dict[str, Tensor] = {name: x for name, x in vars(self).items() if x is not None}
        return fields[key] if isinstance(key, str) else list(fields.values())[key]


def construct(kind: Callable[[Settings], Model], native: object, config: Settings) -> Model:
    """The config carries the engine's model to our constructor, through a user's subclass."""
    config._loaded = native
    model = kind(config)
    if take_loaded(config) is not None:
        raise TypeError("__init__ must hand its config to super().__init__, or no weight is loaded")
    return model


def take_loaded(config: Config) -> Any:
    native = getattr(config, "_loaded", None)
    config._loaded = None
    return native
