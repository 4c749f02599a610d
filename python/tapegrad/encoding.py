"""What a tokenizer returns."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import numpy.typing as npt

from tapegrad.creation import as_tensor

Array = npt.NDArray[np.int64]


class BatchEncoding(dict[str, Any]):
    """A model's inputs, as a dict whose keys are also attributes. It knows each token's origin."""

    def __init__(
        self,
        inputs: Mapping[str, Any],
        origins: Mapping[str, Array],
        lengths: list[int],
        spell: Callable[[list[int]], list[str]],
    ) -> None:
        super().__init__(inputs)
        self._origins, self._lengths, self._spell = origins, lengths, spell

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the encoding has no {name}")
        return self[name]

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled as a plain dict, which needs no tokenizer."""
        return dict, (dict(self),)

    def to(self, device: str) -> Self:
        """Makes every value a tensor on `device`."""
        self.update({name: as_tensor(value).to(device) for name, value in self.items()})
        return self

    def tokens(self, batch_index: int = 0) -> list[str]:
        """The tokens of a row."""
        return self._spell(self._row("input_ids", batch_index))

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        """Each token's word within its text, or None for padding and the tokens around texts."""
        return [None if i < 0 else i for i in self._row("word_ids", batch_index)]

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """0 for each token of the first text, 1 for the second, and None for the others."""
        return [None if i < 0 else i for i in self._row("sequence_ids", batch_index)]

    def _row(self, name: str, index: int) -> list[int]:
        return list(self._origins[name][index, : self._lengths[index]].tolist())
