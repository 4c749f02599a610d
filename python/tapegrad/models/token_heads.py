"""The heads that give an output for each token. They run fused in the engine."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np

from tapegrad import _C
from tapegrad._C import Tensor
from tapegrad.creation import as_tensor
from tapegrad.models.base import Ids, Output
from tapegrad.models.batch import Batch, EncoderKeywords, Layers
from tapegrad.models.with_head import ClassifierOutput, WithHead
from tapegrad.nn.native import NativeModule

IGNORED = -100


@dataclass
class SpanOutput(Output):
    """The logits of each token being the answer's first and last, [batch, length] each."""

    loss: Tensor | None
    start_logits: Tensor
    end_logits: Tensor
    hidden_states: Layers = None
    attentions: Layers = None


class _Fused(WithHead, NativeModule):
    def _adopt_parameters(self) -> None:
        NativeModule.__init__(self, self._model)


class BertForTokenClassification(_Fused):
    """A `classifier` on every token."""

    _kind = _C.HeadKind.TOKEN_CLASSIFICATION

    def forward(
        self,
        input_ids: Ids | None = None,
        attention_mask: Ids | None = None,
        token_type_ids: Ids | None = None,
        labels: Ids | None = None,
        **keywords: Unpack[EncoderKeywords],
    ) -> ClassifierOutput:
        """The logits, [batch, length, labels]. The loss skips padding, and `labels` of -100."""
        batch = Batch(self.config, input_ids, attention_mask, token_type_ids, keywords=keywords)
        logits = self._model.logits(batch.tokens)
        loss = None if labels is None else _C.cross_entropy(logits, as_tensor(batch.packed(labels)))
        return ClassifierOutput(loss, batch.padded(logits), *batch.layers())


class BertForQuestionAnswering(_Fused):
    """Marks the two ends of an answer. Padding has logits of -inf, and no share in the loss."""

    _kind = _C.HeadKind.QUESTION_ANSWERING

    def forward(
        self,
        input_ids: Ids | None = None,
        attention_mask: Ids | None = None,
        token_type_ids: Ids | None = None,
        start_positions: Ids | None = None,
        end_positions: Ids | None = None,
        **keywords: Unpack[EncoderKeywords],
    ) -> SpanOutput:
        """The logits, and the loss if the positions of the answers' ends are given."""
        batch = Batch(self.config, input_ids, attention_mask, token_type_ids, keywords=keywords)
        logits = self._model.logits(batch.tokens)
        loss = None
        if start_positions is not None and end_positions is not None:
            ends = np.stack(
                [as_tensor(x).numpy() for x in (start_positions, end_positions)], axis=1
            )
            places = ends + batch.length * np.arange(batch.count)[:, None]
            if not (np.isin(places, batch.places) & (ends >= 0) & (ends < batch.length)).all():
                raise IndexError("the end of an answer lies outside its text")
            packed = np.searchsorted(batch.places, places) - batch.tokens.starts.numpy()[:, None]
            loss = _C.span_losses(logits, batch.tokens, as_tensor(packed)).mean()
        padded = batch.padded(logits, -np.inf)
        return SpanOutput(loss, padded[:, :, 0], padded[:, :, 1], *batch.layers())


class BertForMaskedLM(_Fused):
    """Guesses tokens, with the word table as its decoder."""

    _kind = _C.HeadKind.MASKED_LM

    def forward(
        self,
        input_ids: Ids | None = None,
        attention_mask: Ids | None = None,
        token_type_ids: Ids | None = None,
        labels: Ids | None = None,
        **keywords: Unpack[EncoderKeywords],
    ) -> ClassifierOutput:
        """The logits, [batch, length, vocabulary].

        With `labels`, only those of the tokens whose label is not -100 are computed, as rows.
        """
        batch = Batch(self.config, input_ids, attention_mask, token_type_ids, keywords=keywords)
        if labels is None:
            logits = self._model.logits(batch.tokens)
            return ClassifierOutput(None, batch.padded(logits), *batch.layers())
        targets = batch.packed(labels)
        wanted = np.flatnonzero(targets != IGNORED)
        logits = self._model.logits_at(batch.tokens, as_tensor(wanted))
        loss = _C.cross_entropy(logits, as_tensor(targets[wanted]))
        return ClassifierOutput(loss, logits, *batch.layers())
