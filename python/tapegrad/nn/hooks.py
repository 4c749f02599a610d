"""Functions that a module calls before and after its forward pass."""

from collections.abc import Callable
from typing import Any, Self

Hook = Callable[..., Any]
_Registered = dict[object, tuple[Hook, bool]]  # Each hook, and whether it takes the keywords.


class RemovableHandle:
    """Removes a hook: by `remove()`, or at the end of a `with` block."""

    def __init__(self, hooks: _Registered, hook: Hook, with_kwargs: bool) -> None:
        self._hooks, self._key = hooks, object()
        hooks[self._key] = hook, with_kwargs

    def remove(self) -> None:
        """It does nothing the second time."""
        self._hooks.pop(self._key, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()


class Hooks:
    """Those of one module, in the order of their registration."""

    def __init__(self) -> None:
        self._before: _Registered = {}
        self._after: _Registered = {}

    def __bool__(self) -> bool:
        return bool(self._before or self._after)

    def add_before(self, hook: Hook, with_kwargs: bool) -> RemovableHandle:
        return RemovableHandle(self._before, hook, with_kwargs)

    def add_after(self, hook: Hook, with_kwargs: bool) -> RemovableHandle:
        return RemovableHandle(self._after, hook, with_kwargs)

    def call(self, module: Any, /, *args: Any, **kwargs: Any) -> Any:
        for hook, with_kwargs in list(self._before.values()):  # A hook may remove itself.
            if with_kwargs:
                args, kwargs = hook(module, args, kwargs) or (args, kwargs)
            elif (changed := hook(module, args)) is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        output = module.forward(*args, **kwargs)
        for hook, with_kwargs in list(self._after.values()):
            changed = hook(module, args, *[kwargs] * with_kwargs, output)
            output = output if changed is None else changed
        return output
