"""Whisper: its encoder, its decoder with or without a state, its loss, and generation."""

import os
from dataclasses import dataclass
from typing import Any, Literal, Self, TypedDict, Unpack

import numpy.typing as npt

from tapegrad import _C
from tapegrad._C import DecoderState, DType, Tensor
from tapegrad._messages import logger
from tapegrad.creation import as_tensor
from tapegrad.models.base import Device, Ids, Output, Path, construct, take_loaded
from tapegrad.models.config import WhisperConfig
from tapegrad.nn import Module
from tapegrad.nn.native import NativeModule

Floats = Tensor | npt.ArrayLike


class GenerationOptions(TypedDict, total=False):
    """What is left out comes from the model's generation_config.json."""

    language: str | None
    task: Literal["transcribe", "translate"] | None
    num_beams: int | None
    max_new_tokens: int | None
    return_timestamps: bool | None
    no_speech_threshold: float | None
    cache_dtype: DType | None


def native_options(options: GenerationOptions) -> _C.GenerationOptions:
    native = _C.GenerationOptions()
    for name, value in options.items():
        if name not in GenerationOptions.__annotations__:
            raise TypeError(f"got an unexpected keyword argument {name!r}")
        try:
            setattr(native, name, value)
        except TypeError:
            raise TypeError(f"{name} cannot be {value!r}") from None
    return native


@dataclass
class SpeechOutput(Output):
    """The mean loss if labels were given, the logits, and the encoder's states."""

    loss: Tensor | None
    logits: Tensor
    encoder_last_hidden_state: Tensor


class WhisperForConditionalGeneration(NativeModule):
    """Speech to tokens. Its parameters are under `model.encoder` and `model.decoder`."""

    model: Module
    device = Device()

    def __init__(self, config: WhisperConfig) -> None:
        """A model with random weights."""
        self._whisper: _C.Whisper = take_loaded(self, config) or _C.Whisper.from_config(
            config.to_json_string()
        )
        super().__init__(self._whisper)
        self.config = config.replace()

    @classmethod
    def from_pretrained(
        cls, name_or_path: Path, *, revision: str = "main", **config_changes: Any
    ) -> Self:
        """Loads a folder or a hub model, in evaluation mode."""
        folder, saved = _C.resolve_whisper(os.fspath(name_or_path), revision, logger.warning)
        config = WhisperConfig.from_json_string(saved).replace(**config_changes)
        native = _C.Whisper.from_folder(folder, config.to_json_string(), logger.warning)
        return construct(cls, native, config).eval()

    def save_pretrained(self, folder: Path) -> None:
        """Writes the weights and the configs. With the tokenizer's files, that is a whole model."""
        if own := self.state_dict().keys() - dict(self._whisper.named_parameters()).keys():
            raise ValueError(f"a Whisper folder has no place for {min(own)}; use save_checkpoint")
        self._whisper.save_pretrained(folder)

    def freeze_encoder(self) -> None:
        """Leaves only the decoder to learn. The encoder then keeps nothing for backward."""
        vars(self.model)["encoder"].requires_grad_(False)

    def forward(
        self,
        input_features: Floats | None = None,
        *,
        decoder_input_ids: Ids | None = None,
        encoder_outputs: Floats | None = None,
        labels: Ids | None = None,
    ) -> SpeechOutput:
        """Teacher forcing, from features or from what `encode` made of them.

        `labels` is [batch, length], padded with -100, and without the start token: the decoder
        reads that and then all labels but the last, unless `decoder_input_ids` is given.
        """
        if encoder_outputs is None and input_features is not None:
            encoder_outputs = self._whisper.encode(as_tensor(input_features))
        if decoder_input_ids is None and labels is not None:
            decoder_input_ids = self._whisper.teacher_inputs(as_tensor(labels))
        if encoder_outputs is None or decoder_input_ids is None:
            raise ValueError(
                "Whisper needs input_features or encoder_outputs, and labels or decoder_input_ids"
            )
        states = as_tensor(encoder_outputs)
        logits = self._whisper.decode(as_tensor(decoder_input_ids), states)
        loss = None if labels is None else _C.Whisper.loss(logits, as_tensor(labels))
        return SpeechOutput(loss, logits, states)

    def encode(self, input_features: Floats) -> Tensor:
        """From [recordings, bins, 3000] to the encoder's states, [recordings, 1500, width]."""
        return self._call_under_own_path(lambda: self._whisper.encode(as_tensor(input_features)))

    def decode(
        self,
        input_ids: Ids,
        encoder_hidden_states: Floats | None = None,
        *,
        state: DecoderState,
        cache_position: Ids | None = None,
        beam_idx: Ids | None = None,
    ) -> Tensor:
        """The logits after each of `input_ids`, [batch, length], which continue `state`.

        The encoder's states are needed at the first step only. The batch may be a multiple of
        them: neighbouring rows are then the beams of one recording. Row i continues row
        `beam_idx[i]` of the step before. `cache_position` has the positions of the ids; an
        earlier start than `state.length` drops the tokens from there on.
        """
        optional = (encoder_hidden_states, cache_position, beam_idx)
        states, positions, beams = (None if x is None else as_tensor(x) for x in optional)
        return self._call_under_own_path(
            lambda: self._whisper.step(state, as_tensor(input_ids), states, positions, beams)
        )

    def generate(
        self, input_features: Floats, **options: Unpack[GenerationOptions]
    ) -> list[list[int]]:
        """The tokens for each of [recordings, bins, frames], without the prompt and the end."""
        features, native = as_tensor(input_features).detach(), native_options(options)
        if features.ndim != 3:
            raise ValueError(f"features must be [recordings, bins, frames], not {features.shape}")
        return self._call_under_own_path(
            lambda: [self._whisper.generate(one, native) for one in features]
        )
