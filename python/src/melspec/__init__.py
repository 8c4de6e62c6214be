"""Mel spectrograms with the numbers of librosa, torchaudio, Kaldi or Whisper.

>>> processor = Processor("torchaudio", hop_length=160, n_mels=80, top_db=80)
>>> processor(numpy.zeros(16000), 16000).shape
(80, 101)
"""

from melspec._processor import Processor, presets
from melspec._stream import Stream

__all__ = ["Processor", "Stream", "presets"]
