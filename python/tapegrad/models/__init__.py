"""Pretrained models, by Transformers' names."""

from tapegrad.models.bert import (
    BertForSequenceClassification,
    BertModel,
    ClassifierOutput,
    EncoderOutput,
)
from tapegrad.models.config import BertConfig

# BERT is the one family so far, and a folder of any other is refused.
AutoModel = BertModel
AutoModelForSequenceClassification = BertForSequenceClassification

__all__ = [
    "AutoModel",
    "AutoModelForSequenceClassification",
    "BertConfig",
    "BertForSequenceClassification",
    "BertModel",
    "ClassifierOutput",
    "EncoderOutput",
]
