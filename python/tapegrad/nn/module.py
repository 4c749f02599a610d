"""The base class of layers and models."""

import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from functools import partial
from itertools import chain
from typing import Any, Self, TypeVar, cast

import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.creation import as_tensor
from tapegrad.nn.hooks import Hook, Hooks, RemovableHandle

Result = TypeVar("Result")
_running_module: ContextVar["Module | None"] = ContextVar("running_module", default=None)


class Parameter(Tensor):
    """A tensor that is one of a module's parameters once it is an attribute of that module."""

    def __init__(self, data: Tensor | npt.ArrayLike, requires_grad: bool = True) -> None:
        super().__init__(as_tensor(data).detach().contiguous().requires_grad_(requires_grad))


class Module:
    """A tree of parameters with a `forward` method. Subclass it as you would PyTorch's."""

    training = True
    _buffer_names: tuple[str, ...] = ()
    _named_for_observation = 0
    _hooks: Hooks | None = None

    forward: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        forward = self.forward if self._hooks is None else partial(self._hooks.call, self)
        if _C.is_observed():
            return self._call_under_own_path(lambda: forward(*args, **kwargs))
        return forward(*args, **kwargs)

    def register_forward_pre_hook(
        self, hook: Hook, *, with_kwargs: bool = False
    ) -> RemovableHandle:
        """Calls `hook(module, args)` before each call. It may return other arguments.

        `with_kwargs` adds the keywords as a third argument; a result is then `(args, kwargs)`.
        """
        return self._own_hooks().add_before(hook, with_kwargs)

    def register_forward_hook(self, hook: Hook, *, with_kwargs: bool = False) -> RemovableHandle:
        """Calls `hook(module, args, output)` after each call. It may return another output.

        `with_kwargs` adds the keywords before the output.
        """
        return self._own_hooks().add_after(hook, with_kwargs)

    def _own_hooks(self) -> Hooks:
        if self._hooks is None:
            self._hooks = Hooks()
        return self._hooks

    def __setattr__(self, name: str, value: Any) -> None:
        # Either mistake would leave parameters out of training without a word.
        if isinstance(vars(self).get(name), Parameter) and not isinstance(value, Parameter | None):
            raise TypeError(f"{name} is a parameter: assign a Parameter, or use {name}.copy_()")
        items = (
            value.values()
            if isinstance(value, dict)
            else value
            if isinstance(value, list | tuple)
            else ()
        )
        if any(isinstance(item, Module | Parameter) for item in items):
            raise TypeError(
                f"{name}: a {type(value).__name__} hides parameters from the module; "
                "use nn.ModuleList, or attributes"
            )
        super().__setattr__(name, value)

    def register_buffer(self, name: str, tensor: Tensor | None) -> None:
        """Sets an attribute that is saved with the parameters but is not trained."""
        setattr(self, name, tensor)
        self._buffer_names += (name,)

    def named_children(self) -> Iterator[tuple[str, "Module"]]:
        """The attributes that are modules."""
        return ((name, x) for name, x in vars(self).items() if isinstance(x, Module))

    def children(self) -> Iterator["Module"]:
        """The same, without names."""
        return (child for _, child in self.named_children())

    def named_modules(self) -> Iterator[tuple[str, "Module"]]:
        """This module, under the empty name, and each one below it, once."""
        seen: set[int] = set()
        pending: list[tuple[str, Module]] = [("", self)]
        while pending:
            path, module = pending.pop()
            if id(module) not in seen:
                seen.add(id(module))
                yield path, module
                pending += reversed(
                    [(_join(path, name), child) for name, child in module.named_children()]
                )

    def modules(self) -> Iterator["Module"]:
        """The same, without names."""
        return (module for _, module in self.named_modules())

    def named_parameters(self) -> Iterator[tuple[str, Parameter]]:
        """Each parameter here and below, with its dotted name. A tied one comes once."""
        return ((name, x) for name, x in self._named_tensors().items() if isinstance(x, Parameter))

    def parameters(self) -> Iterator[Parameter]:
        """The same, without names."""
        return (parameter for _, parameter in self.named_parameters())

    def state_dict(self) -> dict[str, Tensor]:
        """The parameters and buffers by name. They share their elements with the module's own."""
        return {name: x.detach() for name, x in self._named_tensors().items()}

    def load_state_dict(
        self, state_dict: Mapping[str, Tensor | npt.ArrayLike], strict: bool = True
    ) -> tuple[list[str], list[str]]:
        """Copies values in, from tensors or arrays. If they do not fit, nothing is changed.

        Unless `strict` is false, a missing or unknown name is an error. Returns both lists.
        """
        own = self.state_dict()
        missing, unknown = (
            sorted(own.keys() - state_dict.keys()),
            sorted(state_dict.keys() - own.keys()),
        )
        if strict and (missing or unknown):
            raise ValueError(
                f"the state does not fit the module: missing {missing}, unknown {unknown}"
            )
        values = {name: as_tensor(state_dict[name]).detach() for name in own if name in state_dict}
        for name, value in values.items():
            if value.shape != own[name].shape:
                raise ValueError(f"{name} is {value.shape}, but the module needs {own[name].shape}")
        for name, value in values.items():
            own[name].copy_(value)
        return missing, unknown

    def train(self, mode: bool = True) -> Self:
        """Turns dropout on or off, here and below."""
        self.training = mode
        for child in self.children():
            child.train(mode)
        return self

    def eval(self) -> Self:
        """The same as train(False)."""
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        """Freezes or thaws every parameter. Frozen ones cost no gradient work."""
        for parameter in self.parameters():
            parameter.requires_grad = requires_grad
        return self

    def zero_grad(self) -> None:
        """Drops every parameter's gradient."""
        for parameter in self.parameters():
            parameter.grad = None

    def apply(self, function: Callable[["Module"], object]) -> Self:
        """Calls `function` on each module below, and then on this one."""
        for child in self.children():
            child.apply(function)
        function(self)
        return self

    def to(self, target: _C.DType | str) -> Self:
        """Moves the parameters and buffers to a device, or converts the float ones to a dtype."""
        if isinstance(target, str):
            _C.move_in_place(list(self._named_tensors().values()), target)
        else:
            _C.convert_in_place(
                [x for x in self._named_tensors().values() if x.is_floating_point()], target
            )
        return self

    def extra_repr(self) -> str:
        """What printing shows between the module's brackets."""
        return ""

    def __repr__(self) -> str:
        children = "".join(f"({name}): {child!r}\n" for name, child in self.named_children())
        inside = f"\n{textwrap.indent(children, '  ')}" if children else ""
        return f"{type(self).__name__}({self.extra_repr()}{inside})"

    def _call_under_own_path(self, function: Callable[[], Result]) -> Result:
        """For a profile. A module does not know its own name, so its caller is asked."""
        caller = _running_module.get()
        if caller is None and self._named_for_observation != _C.observation_count():
            vars(self)["_named_for_observation"] = _C.observation_count()
            for name, tensor in self._named_tensors().items():
                _C.name_tensor(tensor, name)
        below = () if caller is None else chain(caller.named_children(), caller.named_modules())
        path = next((name for name, module in below if module is self), "")
        token = _running_module.set(self)
        try:
            return cast(Result, _C.call_in_module(path, function))
        finally:
            _running_module.reset(token)

    def _named_tensors(self) -> dict[str, Tensor]:
        """The parameters and buffers themselves, each under its first name."""
        first: dict[int, tuple[str, Tensor]] = {}
        for path, module in self.named_modules():
            for name, x in vars(module).items():
                if isinstance(x, Parameter) or (name in module._buffer_names and x is not None):
                    first.setdefault(hash(x), (_join(path, name), x))
        return dict(first.values())


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name
