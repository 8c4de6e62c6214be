"""Mel spectrograms with the numbers of librosa, torchaudio, Kaldi or Whisper.

>>> processor = Processor("torchaudio", hop_length=160, n_mels=80, top_db=80)
>>> processor(numpy.zeros(16000), 16000).shape
(80, 101)
"""

from melspec._files import Info, Limits, Repair, RepairWarning, info, load
from melspec._processor import Processor, presets
from melspec._resampler import Resampler, ResampleStream
from melspec._stream import Stream

__version__ = "0.2.0"
__all__ = [
    "Info",
    "Limits",
    "Processor",
    "Repair",
    "RepairWarning",
    "ResampleStream",
    "Resampler",
    "Stream",
    "info",
    "load",
    "presets",
]
