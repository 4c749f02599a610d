"""Learning-rate schedules: PyTorch's LambdaLR, and Transformers' curves with warm-up."""

from collections.abc import Callable

from tapegrad import _C
from tapegrad.optim.optimizers import Optimizer


class LambdaLR:
    """Sets each group's rate to its first rate times `lr_lambda(calls of step so far)`.

    Its position is kept in the optimizer's groups, so whatever saves the optimizer saves it too.
    A new scheduler starts at 0, unless the optimizer has been restored since its last step.
    """

    def __init__(self, optimizer: Optimizer, lr_lambda: Callable[[int], float]) -> None:
        self.optimizer = optimizer
        self.lr_lambda = lr_lambda
        self._move_to(self.last_epoch if optimizer._just_restored else 0)

    @property
    def last_epoch(self) -> int:
        """How often step has been called."""
        return int(self.optimizer.param_groups[0].get("last_epoch", 0))

    def step(self) -> None:
        """Moves on by one. Call it after the optimizer's step."""
        self._move_to(self.last_epoch + 1)

    def get_last_lr(self) -> list[float]:
        """Each group's current rate."""
        return [group["lr"] for group in self.optimizer.param_groups]

    def _move_to(self, position: int) -> None:
        for group in self.optimizer.param_groups:
            group["lr"] = group.setdefault("initial_lr", group["lr"]) * self.lr_lambda(position)
            group["last_epoch"] = position


def get_constant_schedule_with_warmup(optimizer: Optimizer, num_warmup_steps: int) -> LambdaLR:
    """Rises from 0 to the full rate, and stays there."""
    return LambdaLR(optimizer, _C.constant_schedule(num_warmup_steps))


def get_linear_schedule_with_warmup(
    optimizer: Optimizer, num_warmup_steps: int, num_training_steps: int
) -> LambdaLR:
    """Rises from 0 to the full rate, and falls in a straight line to 0."""
    return LambdaLR(optimizer, _C.linear_schedule(num_warmup_steps, num_training_steps))


def get_cosine_schedule_with_warmup(
    optimizer: Optimizer, num_warmup_steps: int, num_training_steps: int
) -> LambdaLR:
    """Rises from 0 to the full rate, and falls along half a cosine to 0."""
    return LambdaLR(optimizer, _C.cosine_schedule(num_warmup_steps, num_training_steps))


def get_scheduler(
    name: str,
    optimizer: Optimizer,
    num_warmup_steps: int | None = None,
    num_training_steps: int | None = None,
) -> LambdaLR:
    """The schedule "linear", "cosine", "constant_with_warmup" or "constant"."""
    decays = {"linear": get_linear_schedule_with_warmup, "cosine": get_cosine_schedule_with_warmup}
    if name not in (*decays, "constant_with_warmup", "constant"):
        raise ValueError(
            f"the schedule {name!r} is not linear, cosine, constant_with_warmup or constant"
        )
    if name == "constant":
        if num_warmup_steps:
            raise ValueError("the constant schedule has no warm-up; use constant_with_warmup")
        return get_constant_schedule_with_warmup(optimizer, 0)
    if num_warmup_steps is None:
        raise ValueError(f"the schedule {name} needs num_warmup_steps")
    if name not in decays:
        return get_constant_schedule_with_warmup(optimizer, num_warmup_steps)
    if num_training_steps is None:
        raise ValueError(f"the schedule {name} needs num_training_steps")
    return decays[name](optimizer, num_warmup_steps, num_training_steps)
