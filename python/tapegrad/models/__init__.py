"""Pretrained models, by Transformers' names."""

from tapegrad._C import DecoderState
from tapegrad.models.classifier import BertForSequenceClassification
from tapegrad.models.config import AutoConfig, BertConfig, WhisperConfig
from tapegrad.models.encoder import BertModel, EncoderOutput
from tapegrad.models.token_heads import (
    BertForMaskedLM,
    BertForQuestionAnswering,
    BertForTokenClassification,
    SpanOutput,
)
from tapegrad.models.whisper import SpeechOutput, WhisperForConditionalGeneration
from tapegrad.models.with_head import ClassifierOutput
from tapegrad.tokenizer import Tokenizer

# Despite its name, each class serves every kind of encoder.
AutoModel = BertModel
AutoModelForMaskedLM = BertForMaskedLM
AutoModelForQuestionAnswering = BertForQuestionAnswering
AutoModelForSequenceClassification = BertForSequenceClassification
AutoModelForTokenClassification = BertForTokenClassification

AutoModelForSpeechSeq2Seq = WhisperForConditionalGeneration
AutoTokenizer = Tokenizer

__all__ = [
    "AutoConfig",
    "AutoModel",
    "AutoModelForMaskedLM",
    "AutoModelForQuestionAnswering",
    "AutoModelForSequenceClassification",
    "AutoModelForSpeechSeq2Seq",
    "AutoModelForTokenClassification",
    "AutoTokenizer",
    "BertConfig",
    "BertForMaskedLM",
    "BertForQuestionAnswering",
    "BertForSequenceClassification",
    "BertForTokenClassification",
    "BertModel",
    "ClassifierOutput",
    "DecoderState",
    "EncoderOutput",
    "SpanOutput",
    "SpeechOutput",
    "WhisperConfig",
    "WhisperForConditionalGeneration",
]
