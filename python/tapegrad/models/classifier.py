"""The head for whole texts. It is made of ordinary modules, which can be replaced."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import Unpack

from tapegrad import _C
from tapegrad._C import HeadLayer, LayerKind, Tensor
from tapegrad.creation import as_tensor
from tapegrad.models.base import Ids, Path, construct
from tapegrad.models.batch import EncoderKeywords, first_tokens, mean_of_tokens, wanted_outputs
from tapegrad.models.encoder import BertModel, EncoderOutput
from tapegrad.models.with_head import ClassifierOutput, WithHead
from tapegrad.nn import Dropout, LayerNorm, Linear, Module, functional
from tapegrad.nn.native import as_parameter

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "linear": lambda x: x,
    "relu": functional.relu,
    "tanh": functional.tanh,
    "gelu": functional.gelu,
    "gelu_new": partial(functional.gelu, approximate="tanh"),
}


def _module_of(layer: HeadLayer, weights: dict[str, Tensor]) -> Module:
    """It takes the engine's parameters, and draws no random ones."""
    if layer.kind == LayerKind.DROPOUT:
        return Dropout(layer.probability)
    module = (
        Linear.__new__(Linear) if layer.kind == LayerKind.LINEAR else LayerNorm(1, layer.epsilon)
    )
    module.weight = as_parameter(weights[f"{layer.name}.weight"])
    bias = weights.get(f"{layer.name}.bias")
    module.bias = None if bias is None else as_parameter(bias)
    return module


class _Head(Module):
    """Runs the layers that the engine describes. They are attributes, and can be replaced."""

    _steps: tuple[tuple[str, str], ...] = ()  # An attribute's name, and the activation after it.

    def _add_layers(
        self, layers: Iterable[HeadLayer], weights: dict[str, Tensor], depth: int = 0
    ) -> None:
        for name, group in groupby(layers, lambda layer: layer.name.split(".")[depth]):
            first, *others = group
            if first.name.count(".") > depth:  # Such as classifier.dense and classifier.out_proj.
                setattr(self, name, inner := _InnerHead())
                inner._add_layers([first, *others], weights, depth + 1)
                self._steps += ((name, "linear"),)
            else:
                setattr(self, name, _module_of(first, weights))
                self._steps += ((name, first.activation),)

    def _run_layers(self, x: Tensor) -> Tensor:
        for name, activation in self._steps:
            x = _ACTIVATIONS[activation](getattr(self, name)(x))
        return x


class _InnerHead(_Head):
    def forward(self, x: Tensor) -> Tensor:
        return self._run_layers(x)


class BertForSequenceClassification(WithHead, _Head):
    """A `classifier` of whole texts: for one label, any number of them, or a score.

    The config's `problem_type` says which. By default it is a score if there is only one label.
    """

    _kind = _C.HeadKind.SEQUENCE_CLASSIFICATION
    bert: BertModel
    classifier: Module

    def _adopt_parameters(self) -> None:
        encoder = construct(BertModel, self._model, self.config)
        architecture = vars(self.config)["architectures"][0].partition("For")[0]
        encoder.config = encoder.config.replace(architectures=[f"{architecture}Model"])
        self._encoder_name = self._model.encoder_name()
        setattr(self, self._encoder_name, encoder)

        layers = self._model.head_layers()
        self._uses_pooler = layers[0].kind == LayerKind.POOLER
        self._add_layers(layers[self._uses_pooler :], dict(self._model.named_parameters()))
        self._head_names = tuple(self._head())

    def _head(self) -> dict[str, Tensor]:
        return {
            name: x
            for name, x in self.state_dict().items()
            if not name.startswith(f"{self._encoder_name}.")
        }

    def save_pretrained(self, folder: Path) -> None:
        """Writes a folder that Transformers loads, with the companion files that it came with."""
        head = self._head()
        if tuple(head) != self._head_names or len([*head.values()][-1]) != self.config.num_labels:
            raise ValueError(
                f"the head is no longer the usual one for the config's {self.config.num_labels} "
                "labels, so the folder would not load; use save_checkpoint"
            )
        super().save_pretrained(folder)

    def forward(
        self,
        input_ids: Ids | None = None,
        attention_mask: Ids | None = None,
        token_type_ids: Ids | None = None,
        labels: Ids | None = None,
        **keywords: Unpack[EncoderKeywords],
    ) -> ClassifierOutput:
        """The logits, [batch, labels], and the loss if there are `labels`.

        Those are a class index for each row, a row of 0 and 1 for multi-label, or the scores.
        """
        encoder: BertModel = getattr(self, self._encoder_name)
        arrays = input_ids, attention_mask, token_type_ids
        hidden_states, attentions = wanted_outputs(self.config, keywords)
        if keywords or hidden_states or attentions or encoder._hooks:
            keywords.update(
                {"output_hidden_states": hidden_states, "output_attentions": attentions}
            )
            output = encoder(*arrays, **keywords)
            summary = self._summary_of(output, attention_mask)
            layers = output.hidden_states, output.attentions
        else:
            summary, layers = self._summary_alone(encoder)(*arrays), (None, None)
        logits = self._run_layers(summary)
        loss = None if labels is None else self._loss(logits, as_tensor(labels))
        return ClassifierOutput(loss, logits, *layers)

    def _summary_of(self, output: EncoderOutput, attention_mask: Ids | None) -> Tensor:
        if self._model.classifies_mean():
            return mean_of_tokens(output.last_hidden_state, attention_mask)
        if self._uses_pooler and output.pooler_output is not None:
            return output.pooler_output
        return first_tokens(output.last_hidden_state, attention_mask)

    def _summary_alone(self, encoder: BertModel) -> Callable[..., Tensor]:
        """The same from the inputs, with less work."""
        if self._model.classifies_mean():
            return encoder.mean_states
        return encoder.pooled if self._uses_pooler else encoder.first_token_states

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        # A saved head with one output may have no problem_type. Transformers also sets it here.
        problem_type = vars(self.config).setdefault("problem_type", "regression")
        if problem_type == "regression":
            return functional.mse_loss(logits, labels.unsqueeze(1) if labels.ndim == 1 else labels)
        if problem_type == "multi_label_classification":
            return functional.binary_cross_entropy_with_logits(logits, labels)
        return functional.cross_entropy(logits, labels)
