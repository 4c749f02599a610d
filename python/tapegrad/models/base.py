"""What all the models share: their outputs, and how a loaded one reaches its constructor."""

import os
from typing import Any, TypeVar

import numpy.typing as npt

from tapegrad._C import Tensor
from tapegrad.models.config import Config
from tapegrad.nn import Module

Model = TypeVar("Model", bound=Module)
Ids = Tensor | npt.ArrayLike
Path = str | os.PathLike[str]


class Output:
    def __getitem__(self, key: int | str) -> Any:
        """A field by name, or by position among those that are not None."""
        fields = {name: x for name, x in vars(self).items() if x is not None}
        return fields[key] if isinstance(key, str) else list(fields.values())[key]


class Device:
    """A model's `device`: that of its first parameter, unless a subclass sets the attribute."""

    def __get__(self, model: Module | None, kind: type) -> Any:
        return self if model is None else next(model.parameters()).device


def construct(kind: type[Model], native: object, config: Config) -> Model:
    """Makes a `kind` around a model that the engine has loaded. It may be a user's subclass."""
    model = kind.__new__(kind)
    vars(model)["_loaded"] = {id(config): native}
    kind.__init__(model, config)  # type: ignore[call-arg]
    if vars(model).pop("_loaded"):
        raise TypeError("__init__ must hand its config to super().__init__, or no weight is loaded")
    return model


def take_loaded(model: Module, config: Config) -> Any:
    """For our own __init__: the engine's model that `construct` has for this config, or None."""
    return vars(model).get("_loaded", {}).pop(id(config), None)
