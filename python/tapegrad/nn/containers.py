"""Modules that hold other modules."""

from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from itertools import count
from typing import Any, Self, overload

from tapegrad.nn.module import Module


class ModuleList(Module):
    """A list whose modules are named by their positions."""

    def __init__(self, modules: Iterable[Module] = ()) -> None:
        for module in modules:
            self.append(module)

    def append(self, module: Module) -> Self:
        """Adds a module at the end."""
        if not isinstance(module, Module):
            raise TypeError(f"{module!r} is not a Module")
        setattr(self, next(str(i) for i in count(len(self)) if not hasattr(self, str(i))), module)
        return self

    def __iter__(self) -> Iterator[Module]:
        return self.children()

    def __len__(self) -> int:
        return sum(1 for _ in self)

    @overload
    def __getitem__(self, index: int) -> Module: ...
    @overload
    def __getitem__(self, index: slice) -> "Sequential": ...
    def __getitem__(self, index: int | slice) -> Module:
        chosen = list(self)[index]
        return Sequential(*chosen) if isinstance(chosen, list) else chosen

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, list(self.named_children())[index][0], module)


class Sequential(ModuleList):
    """Modules that are applied one after another."""

    def __init__(self, *modules: Module) -> None:
        super().__init__(modules)

    def forward(self, x: Any) -> Any:
        """Hands each module's result to the next."""
        for module in self:
            x = module(x)
        return x


class ModuleDict(Module, MutableMapping[str, Module]):
    """A dict whose modules are named by their keys."""

    def __init__(self, modules: Mapping[str, Module] | Iterable[tuple[str, Module]] = ()) -> None:
        self.update(modules)

    def __getitem__(self, key: str) -> Module:
        return dict(self.named_children())[key]

    def __setitem__(self, key: str, module: Module) -> None:
        if not isinstance(module, Module):
            raise TypeError(f"{module!r} is not a Module")
        if not key or "." in key or (hasattr(self, key) and key not in self):
            raise KeyError(f"{key!r} cannot name a module: it is empty, has a dot, or is taken")
        setattr(self, key, module)

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        delattr(self, key)

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.named_children())

    def __len__(self) -> int:
        return sum(1 for _ in self)

    # Like any module, and unlike a dict, it is equal to itself alone.
    __eq__ = object.__eq__
    __hash__ = object.__hash__
