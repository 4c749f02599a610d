"""The head for whole texts. It is made of ordinary modules, which can be replaced."""

from typing import Any

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.creation import as_tensor
from tapegrad.models.base import Ids, Path, construct
from tapegrad.models.bert import BertModel
from tapegrad.models.config import BertConfig
from tapegrad.models.with_head import ClassifierOutput, WithHead
from tapegrad.nn import Dropout, Linear, Module, functional
from tapegrad.nn.native import as_parameter


def _linear(weights: dict[str, Tensor], name: str) -> Linear:
    layer = Linear.__new__(Linear)  # Takes the engine's weights, and draws none.
    layer.weight = as_parameter(weights[f"{name}.weight"])
    layer.bias = as_parameter(weights[f"{name}.bias"])
    return layer


class _RobertaHead(Module):
    def __init__(self, weights: dict[str, Tensor], rate: float) -> None:
        self.dense = _linear(weights, "classifier.dense")
        self.dropout = Dropout(rate)
        self.out_proj = _linear(weights, "classifier.out_proj")

    def forward(self, first: Tensor) -> Any:
        return self.out_proj(self.dropout(self.dense(self.dropout(first)).tanh()))


class BertForSequenceClassification(WithHead):
    """A `classifier` on the first token: for one label, any number of them, or a score.

    The config's `problem_type` says which. By default it is a score if there is only one label.
    """

    _kind = _C.BertForSequenceClassification
    bert: BertModel
    classifier: Module

    def _adopt(self, native: Any) -> None:
        config = BertConfig.from_json_string(self._encoder.config())
        encoder = construct(BertModel, self._encoder, config)
        architecture = vars(self.config)["architectures"][0].partition("For")[0]
        encoder.config = encoder.config.replace(architectures=[f"{architecture}Model"])
        self._family = self._encoder.name()
        setattr(self, self._family, encoder)

        keys, weights = vars(self.config), dict(native.named_parameters())
        choices = ("seq_classif_dropout", "classifier_dropout", "hidden_dropout_prob", "dropout")
        rate = next(keys[key] for key in choices if keys.get(key) is not None)
        if self._family == "roberta":
            self.classifier = _RobertaHead(weights, rate)
        else:
            if self._family == "distilbert":
                self.pre_classifier = _linear(weights, "pre_classifier")
            self.dropout = Dropout(rate)
            self.classifier = _linear(weights, "classifier")
        self._head_names = tuple(self._head())

    def _head(self) -> dict[str, Tensor]:
        return {
            name: x
            for name, x in self.state_dict().items()
            if not name.startswith(f"{self._family}.")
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
        input_ids: Ids,
        attention_mask: Ids | None = None,
        token_type_ids: Ids | None = None,
        labels: Ids | None = None,
    ) -> ClassifierOutput:
        """The logits, [batch, labels], and the loss if there are `labels`.

        Those are a class index for each row, a row of 0 and 1 for multi-label, or the scores.
        """
        encoder: BertModel = getattr(self, self._family)
        inputs = (input_ids, attention_mask, token_type_ids)
        if self._family == "bert":
            x = self.dropout(encoder.pooled(*inputs))
        elif self._family == "distilbert":
            x = self.dropout(self.pre_classifier(encoder.first_token_states(*inputs)).relu())
        else:
            x = encoder.first_token_states(*inputs)
        logits = self.classifier(x)
        return ClassifierOutput(
            None if labels is None else self._loss(logits, as_tensor(labels)), logits
        )

    def _loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        # Only a saved head with one output has none, until it learns scores. So in Transformers.
        problem_type = vars(self.config).setdefault("problem_type", "regression")
        if problem_type == "regression":
            return functional.mse_loss(logits, labels.unsqueeze(1) if labels.ndim == 1 else labels)
        if problem_type == "multi_label_classification":
            return functional.binary_cross_entropy_with_logits(logits, labels)
        return functional.cross_entropy(logits, labels)
