"""Sound files, and the features that Whisper hears."""

import os

import numpy as np
import numpy.typing as npt

from tapegrad import _C
from tapegrad.creation import as_tensor

__all__ = ["log_mel_spectrogram", "read"]


def read(file: str | os.PathLike[str], sampling_rate: int = 16000) -> npt.NDArray[np.float32]:
    """The samples of a WAV, FLAC, Ogg, MP3 or other file, mixed to one channel and resampled."""
    return np.asarray(_C.read_audio(file, sampling_rate).numpy())


def log_mel_spectrogram(
    samples: npt.ArrayLike, sampling_rate: int, *, num_mel_bins: int = 80, min_frames: int = 3000
) -> npt.NDArray[np.float32]:
    """Whisper's features of one channel of floats: [bins, frames], with 100 frames a second.

    Silence is added to reach `min_frames`, which is one window. Nothing is ever cut off.
    """
    features = _C.log_mel_spectrogram(as_tensor(samples), sampling_rate, num_mel_bins, min_frames)
    return np.asarray(features.numpy())
