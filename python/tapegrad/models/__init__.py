"""Pretrained models, by Transformers' names."""

from tapegrad.models.bert import BertModel, EncoderOutput
from tapegrad.models.classifier import BertForSequenceClassification
from tapegrad.models.config import BertConfig
from tapegrad.models.token_heads import (
    BertForMaskedLM,
    BertForQuestionAnswering,
    BertForTokenClassification,
    SpanOutput,
)
from tapegrad.models.with_head import ClassifierOutput

# Each class serves the whole family: BERT, DistilBERT, RoBERTa and XLM-RoBERTa.
AutoModel = BertModel
AutoModelForMaskedLM = BertForMaskedLM
AutoModelForQuestionAnswering = BertForQuestionAnswering
AutoModelForSequenceClassification = BertForSequenceClassification
AutoModelForTokenClassification = BertForTokenClassification

__all__ = [
    "AutoModel",
    "AutoModelForMaskedLM",
    "AutoModelForQuestionAnswering",
    "AutoModelForSequenceClassification",
    "AutoModelForTokenClassification",
    "BertConfig",
    "BertForMaskedLM",
    "BertForQuestionAnswering",
    "BertForSequenceClassification",
    "BertForTokenClassification",
    "BertModel",
    "ClassifierOutput",
    "EncoderOutput",
    "SpanOutput",
]
