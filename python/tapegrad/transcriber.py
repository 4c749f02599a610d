"""Speech to text."""

import os
from dataclasses import dataclass
from typing import NamedTuple, Unpack

import numpy.typing as npt

from tapegrad import _C
from tapegrad._frames import Path
from tapegrad._messages import logger
from tapegrad._precision import MachineKeywords, pop_machine
from tapegrad.creation import as_tensor
from tapegrad.models.whisper import GenerationOptions, native_options


class Segment(NamedTuple):
    """A part of a transcript, with its times in seconds."""

    start: float
    end: float
    text: str


@dataclass
class Transcript:
    """A recording's text, the code of its language, and the text again in timed parts."""

    text: str
    language: str
    segments: list[Segment]


class Options(GenerationOptions, MachineKeywords):
    """The keywords of a Transcriber."""


class Transcriber:
    """A Whisper model with its tokenizer, from a folder or the hub. Threads may share one."""

    def __init__(
        self, name_or_path: Path, *, revision: str = "main", **options: Unpack[Options]
    ) -> None:
        self._name = os.fspath(name_or_path)
        machine = pop_machine(options)
        self._native = _C.Transcriber(
            self._name, revision, native_options(options), *machine, logger.warning
        )

    def __call__(
        self, audio: Path | npt.ArrayLike, sampling_rate: float | None = None
    ) -> Transcript:
        """Of a file, or of one channel of floats at `sampling_rate`. Either may have any length."""
        if isinstance(audio, str | os.PathLike):
            if sampling_rate is not None:
                raise TypeError("sampling_rate is for samples; a file states its own")
            text, language, segments = self._native.of_file(audio)
        elif sampling_rate is None:
            raise TypeError("give one file's name, or samples with their sampling_rate")
        else:
            rate = round(sampling_rate)
            text, language, segments = self._native.of_samples(as_tensor(audio), rate)
        return Transcript(text, language, [Segment(*segment) for segment in segments])

    def __repr__(self) -> str:
        return f"Transcriber({self._name!r})"
