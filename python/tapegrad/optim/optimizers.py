"""PyTorch's interface to the engine's optimizers."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from tapegrad import _C
from tapegrad._C import Tensor

Parameters = Iterable[Tensor] | Iterable[Mapping[str, Any]]
Settings = list[dict[str, Any]]

_PYTORCH_SETTINGS = {"amsgrad", "betas", "dampening", "eps", "maximize", "momentum", "nesterov"}


class Optimizer:
    """The base of SGD, Adam and AdamW. Sparse and dense gradients give the same result.

    `param_groups` is a list of dicts. Each can have its own `lr` and `weight_decay`, which may be
    changed between steps; the other settings are the whole optimizer's.
    """

    def __init__(
        self,
        params: Parameters,
        defaults: dict[str, Any],
        make: Callable[[list[_C.ParameterGroup]], _C.Optimizer],
    ) -> None:
        given: list[Any] = [params] if isinstance(params, Tensor) else list(params)
        groups = given if given and isinstance(given[0], Mapping) else [{"params": given}]
        self.defaults = defaults
        self._just_restored = False
        self.param_groups = [self._complete(group) for group in groups]
        self._native = make([_native_group(group) for group in self.param_groups])

    def add_param_group(self, param_group: Mapping[str, Any]) -> None:
        """Adds parameters, as when a frozen part of a model is thawed."""
        group = self._complete(param_group)
        self._native.add_group(_native_group(group))
        self.param_groups.append(group)

    def step(self) -> None:
        """Updates every parameter that has a gradient."""
        for group in self.param_groups:
            self._require_shared_settings(group)
        self._just_restored = False
        self._native.step([(group["lr"], group["weight_decay"]) for group in self.param_groups])

    def zero_grad(self) -> None:
        """Drops the gradients."""
        self._native.zero_grad()

    @property
    def step_count(self) -> int:
        """The steps taken so far, those before a checkpoint included."""
        return self._native.step_count()

    def state_dict(self) -> dict[str, Any]:
        """A copy of the state, and the groups' settings."""
        state = {name: tensor.clone() for name, tensor in self._native.state_dict().items()}
        return {"state": state, "param_groups": self._group_settings()}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Puts back what state_dict gave, or changes nothing if it does not fit."""
        settings = self._checked_settings(state_dict["param_groups"])
        self._native.load_state_dict(state_dict["state"])
        self._apply_settings(settings)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._group_settings()})"

    def _complete(self, given: Mapping[str, Any]) -> dict[str, Any]:
        # Other keys, such as a name, are the user's own, as in PyTorch.
        for name in _PYTORCH_SETTINGS - self.defaults.keys():
            if given.get(name):
                raise ValueError(f"{type(self).__name__} has no setting {name}")
        params = given["params"]
        group = {**self.defaults, **given}
        # A tuple, because the engine would not see a list being changed.
        group["params"] = (params,) if isinstance(params, Tensor) else tuple(params)
        if not all(isinstance(parameter, Tensor) for parameter in group["params"]):
            raise TypeError("an optimizer takes tensors, such as those of model.parameters()")
        self._require_shared_settings(group)
        return group

    def _require_shared_settings(self, group: Mapping[str, Any]) -> None:
        for name in self.defaults.keys() - {"lr", "weight_decay"}:
            value = group.get(name)
            if (tuple(value) if isinstance(value, list) else value) != self.defaults[name]:
                raise ValueError(
                    f"{name} is {self.defaults[name]} for this whole optimizer, "
                    f"and cannot be {value}"
                )

    def _group_settings(self) -> Settings:
        return [{**group, "params": len(group["params"])} for group in self.param_groups]

    def _checked_settings(self, saved: Settings) -> Settings:
        sizes = [
            [group["params"] for group in groups] for groups in (saved, self._group_settings())
        ]
        if sizes[0] != sizes[1]:
            raise ValueError(
                f"the saved groups have {sizes[0]} parameters, but these have {sizes[1]}"
            )
        for group in saved:
            self._require_shared_settings(group)
        return saved

    def _apply_settings(self, saved: Settings) -> None:
        self._just_restored = True
        for group, settings in zip(self.param_groups, saved, strict=True):
            group.update(settings, params=group["params"])


class SGD(Optimizer):
    """Stochastic gradient descent, with optional momentum and an L2 penalty."""

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        momentum: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
    ) -> None:
        defaults = {
            "lr": lr,
            "momentum": momentum,
            "weight_decay": weight_decay,
            "nesterov": nesterov,
        }
        super().__init__(params, defaults, lambda groups: _C.make_sgd(groups, momentum, nesterov))


class Adam(Optimizer):
    """Adam, whose weight decay is an L2 penalty."""

    _decoupled = False

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        defaults = {"lr": lr, "betas": tuple(betas), "eps": eps, "weight_decay": weight_decay}
        super().__init__(
            params, defaults, lambda groups: _C.make_adamw(groups, *betas, eps, self._decoupled)
        )


class AdamW(Adam):
    """Adam with decoupled weight decay."""

    _decoupled = True

    def __init__(
        self,
        params: Parameters,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 1e-2,
    ) -> None:
        super().__init__(params, lr, betas, eps, weight_decay)


def clip_grad_norm_(parameters: Tensor | Iterable[Tensor], max_norm: float) -> Tensor:
    """Scales the gradients to a joint L2 norm of at most `max_norm`, and returns what it was."""
    return _C.clip_grad_norm_(
        [parameters] if isinstance(parameters, Tensor) else list(parameters), max_norm
    )


def _native_group(group: Mapping[str, Any]) -> _C.ParameterGroup:
    return _C.ParameterGroup(group["params"], group["lr"], group["weight_decay"])
