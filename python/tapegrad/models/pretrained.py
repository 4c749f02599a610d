"""What an encoder has with or without a head: saving, copying, and its embeddings."""

import copy
from typing import Any, Self

from tapegrad import _C
from tapegrad._C import LayerKind, Tensor
from tapegrad.autograd import no_grad
from tapegrad.models.base import Device, Path
from tapegrad.models.config import BertConfig
from tapegrad.nn import Embedding, Module
from tapegrad.nn.native import as_parameter


class PretrainedEncoder(Module):
    """The base of the models that hold one of the engine's encoders."""

    config: BertConfig
    device = Device()
    _model: _C.EncoderModel
    _source: tuple[str, str] | None = None  # The name and the revision that it was loaded from.

    @classmethod
    def from_config(cls, config: BertConfig) -> Self:
        """A model with random weights."""
        return cls(config)  # type: ignore[call-arg]

    def save_pretrained(self, folder: Path) -> None:
        """Writes a folder that Transformers loads, with the companion files that it came with."""
        self._model.save(self.state_dict(), self.config.to_json_string(), folder)

    def gradient_checkpointing_enable(self) -> None:
        """Computes each layer again in backward: less memory, more time, and the same bits."""
        self._model.encoder().set_gradient_checkpointing(True)

    def gradient_checkpointing_disable(self) -> None:
        """Keeps every activation again, which is the default."""
        self._model.encoder().set_gradient_checkpointing(False)

    def get_input_embeddings(self) -> Embedding:
        """An Embedding on the model's own word table, such as makes `inputs_embeds`."""
        embedding = Embedding.__new__(Embedding)
        embedding.weight = as_parameter(self._model.encoder().word_table())
        embedding.padding_idx = vars(self.config).get("pad_token_id")
        return embedding

    def resize_token_embeddings(
        self, new_num_tokens: int | None = None, pad_to_multiple_of: int | None = None
    ) -> Embedding:
        """Cuts or extends the word table. New rows start as the mean of the others."""
        embedding = self.get_input_embeddings()
        rows = len(embedding.weight) if new_num_tokens is None else new_num_tokens
        rows += -rows % (pad_to_multiple_of or 1)
        if rows <= (embedding.padding_idx or 0):
            raise ValueError(f"a table of {rows} rows would lack the padding token")
        own = dict(self._model.named_parameters())
        decoders = [x.name for x in self._model.head_layers() if x.kind == LayerKind.DECODER]
        for table in [embedding.weight, *(own[name] for name in decoders if name in own)]:
            _C.set_value(table, _resized(table, rows))
        for module in self.modules():
            if isinstance(module, PretrainedEncoder) and module._model is self._model:
                module.config.vocab_size = rows
        return embedding

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        if id(self._model) not in memo:
            memo[id(self._model)] = self._model.clone()
        native = memo[id(self._model)]
        pairs = zip(self._model.named_parameters(), native.named_parameters(), strict=True)
        twins = {hash(own): twin for (_, own), (_, twin) in pairs}
        for parameter in self.parameters():
            if (twin := twins.get(hash(parameter))) is None:
                continue  # It is not the engine's, and is copied like any other.
            if hash(memo.setdefault(id(parameter), as_parameter(twin))) != hash(twin):
                raise TypeError("a parameter is tied to an encoder that comes after it; swap them")
        if isinstance(part := vars(self).get("_module"), _C.Encoder):
            memo[id(part)] = native.encoder()
        result = memo[id(self)] = type(self).__new__(type(self))
        vars(result).update(copy.deepcopy(vars(self), memo))
        return result


@no_grad()
def _resized(table: Tensor, rows: int) -> Tensor:
    added = table.mean(0, keepdim=True).expand(max(rows - len(table), 0), *table.shape[1:])
    return _C.cat([table[:rows], added])
