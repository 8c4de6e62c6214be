"""torchaudio's transforms and Kaldi fbank, with their signatures, defaults, shapes and units.

It needs torch, but not torchaudio. The work is done in float32, with no gradient.
An argument that melspec cannot honour is a ValueError.
"""

from __future__ import annotations

import functools
import json
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from melspec import _stages
from melspec._arrays import from_tensor, integer
from melspec._processor import Processor
from melspec._resampler import Resampler
from melspec._stages import refuse

__all__ = ["MFCC", "MelSpectrogram", "Resample", "Spectrogram", "fbank"]

_PADDINGS = {"reflect": "reflect", "constant": "zeros", "replicate": "edge"}
_LINEAR = {"unit": "", "floor": 0}


def _check_waveform(waveform: Tensor) -> None:
    if not isinstance(waveform, Tensor) or not waveform.is_floating_point():
        raise TypeError("as in torchaudio, the waveform must be a tensor of floats")


class _Module(torch.nn.Module):
    """Has no buffers, but loads a checkpoint that has the original's."""

    def _tables(self) -> dict[str, Callable[[], Tensor] | None]:
        """Name the original's buffers, each with a function for our values if we can compare them."""
        raise NotImplementedError

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *arguments: Any) -> None:
        for name, ours in self._tables().items():
            theirs = state_dict.pop(prefix + name, None)
            if theirs is not None and ours is not None:
                same = theirs.shape == ours().shape and torch.allclose(
                    theirs.cpu().float(), ours(), atol=1e-3
                )
                if not same:
                    raise ValueError(
                        f"the checkpoint's {prefix}{name} is not the one that these arguments give"
                    )
        super()._load_from_state_dict(state_dict, prefix, *arguments)


class _Framed(_Module):
    """What Spectrogram and MelSpectrogram share."""

    def __init__(
        self,
        n_fft: int,
        win_length: int | None,
        hop_length: int | None,
        pad: int,
        window_fn: Callable[..., Tensor],
        power: float | None,
        normalized: bool | str,
        wkwargs: dict[str, Any] | None,
        center: bool,
        pad_mode: str,
    ) -> None:
        super().__init__()
        refuse("pad_mode", pad_mode, _PADDINGS if center else [pad_mode])
        refuse("normalized", normalized, [False, True, "window", "frame_length"])
        self.n_fft, self.pad, self.power, self.normalized = n_fft, pad, power, normalized
        self.center, self.pad_mode = center, pad_mode
        self.win_length = n_fft if win_length is None else win_length
        self.hop_length = self.win_length // 2 if hop_length is None else hop_length
        self.window = window_fn(self.win_length, **(wkwargs or {})).cpu()

    def _config(self) -> dict[str, Any]:
        window = self.window.double()
        if self.normalized:
            window = window / math.sqrt(
                self.n_fft if self.normalized == "frame_length" else window.square().sum()
            )
        stft = {"n_fft": self.n_fft, "win_length": self.win_length, "hop_length": self.hop_length}
        stft |= {"window": {"shape": "", "values": window.tolist()}}  # type: ignore[dict-item]
        ends = {"padding": _PADDINGS[self.pad_mode]} if self.center else {"framing": "snipped"}
        return {"stft": stft | ends, "power": 2 if self.power is None else self.power, "log": _LINEAR}

    def _padded(self, waveform: Tensor) -> Tensor:
        _check_waveform(waveform)
        if self.pad > 0:
            waveform = torch.nn.functional.pad(waveform, (self.pad, self.pad))
        if not self.center and waveform.shape[-1] < self.n_fft:
            raise ValueError(f"n_fft is {self.n_fft}, but the waveform has only {waveform.shape[-1]} samples")
        return waveform

    def _run(self, processor: Processor, waveform: Tensor) -> Tensor:
        return processor(self._padded(waveform)).transpose(-1, -2).to(waveform.dtype)


def _processor(config: dict[str, Any], sample_rate: int = 16000) -> Processor:
    # torchaudio's own results lie time-major in memory too.
    return Processor("torchaudio", sr=sample_rate, layout="time-major", config=config)


class Spectrogram(_Framed):
    """As torchaudio.transforms.Spectrogram: … × bins × frames."""

    def __init__(
        self,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        pad: int = 0,
        window_fn: Callable[..., Tensor] = torch.hann_window,
        power: float | None = 2.0,
        normalized: bool | str = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool = True,
        return_complex: bool | None = None,
    ) -> None:
        super().__init__(
            n_fft, win_length, hop_length, pad, window_fn, power, normalized, wkwargs, center, pad_mode
        )
        refuse("onesided", onesided, [True])
        self.onesided = onesided
        self._processor = _processor(self._config() | {"mel": _stages.NO_FILTERS})
        self._complex = _stages.Transform(self._processor)

    def forward(self, waveform: Tensor) -> Tensor:
        if self.power is not None:
            return self._run(self._processor, waveform)
        bins = torch.from_numpy(self._complex(self._padded(waveform))).transpose(-1, -2)
        return bins.to(torch.promote_types(waveform.dtype, torch.complex64))

    def _tables(self) -> dict[str, Callable[[], Tensor] | None]:
        return {"window": self.window.float}


class MelSpectrogram(_Framed):
    """As torchaudio.transforms.MelSpectrogram: … × bands × frames, linear and not in dB."""

    def __init__(
        self,
        sample_rate: int = 16000,
        n_fft: int = 400,
        win_length: int | None = None,
        hop_length: int | None = None,
        f_min: float = 0.0,
        f_max: float | None = None,
        pad: int = 0,
        n_mels: int = 128,
        window_fn: Callable[..., Tensor] = torch.hann_window,
        power: float = 2.0,
        normalized: bool = False,
        wkwargs: dict[str, Any] | None = None,
        center: bool = True,
        pad_mode: str = "reflect",
        onesided: bool | None = None,
        norm: str | None = None,
        mel_scale: str = "htk",
    ) -> None:
        super().__init__(
            n_fft, win_length, hop_length, pad, window_fn, power, normalized, wkwargs, center, pad_mode
        )
        refuse("norm", norm, [None, "slaney"])
        refuse("mel_scale", mel_scale, ["htk", "slaney"])
        if power is None or f_max is not None and f_max <= 0:
            raise ValueError(f"power is {power} and f_max {f_max}; both must be above 0")
        self.sample_rate, self.n_mels, self.f_min, self.f_max = sample_rate, n_mels, f_min, f_max
        mel = {"bands": n_mels, "fmin": f_min, "fmax": f_max or 0, "past_nyquist": True}
        self._settings = self._config() | {"mel": mel | {"scale": mel_scale, "area_norm": bool(norm)}}
        self._processor = _processor(self._settings, sample_rate)

    def forward(self, waveform: Tensor) -> Tensor:
        return self._run(self._processor, waveform)

    def _tables(self) -> dict[str, Callable[[], Tensor] | None]:
        filters = torch.from_numpy(self._processor.filters).T
        return {"spectrogram.window": self.window.float, "mel_scale.fb": filters.float}


class MFCC(_Module):
    """As torchaudio.transforms.MFCC: … × coefficients × frames.

    As there, the clips on the axis before time share the peak that the 80 dB clamp is measured from.
    """

    def __init__(
        self,
        sample_rate: int = 16000,
        n_mfcc: int = 40,
        dct_type: int = 2,
        norm: str = "ortho",
        log_mels: bool = False,
        melkwargs: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        refuse("dct_type", dct_type, [2])
        refuse("norm", norm, ["ortho", None])
        self.sample_rate, self.n_mfcc, self.dct_type, self.norm = sample_rate, n_mfcc, dct_type, norm
        self.log_mels, self.top_db = log_mels, 80.0
        self.MelSpectrogram = MelSpectrogram(sample_rate, **(melkwargs or {}))
        log = {"unit": "ln", "floor": 0, "offset": 1e-6} if log_mels else {"top_db": self.top_db}
        cepstrum = {"coefficients": n_mfcc, "unscaled": norm is None}
        self._processor = _processor(
            self.MelSpectrogram._settings | {"log": log, "cepstrum": cepstrum}, sample_rate
        )

    def forward(self, waveform: Tensor) -> Tensor:
        if self.log_mels or waveform.dim() < 2 or waveform.shape[-2] == 1:
            return self.MelSpectrogram._run(self._processor, waveform)
        mel = from_tensor(self.MelSpectrogram(waveform).transpose(-1, -2))
        groups = mel.reshape(-1, math.prod(mel.shape[-3:]))
        decibels = _stages.decibels(groups, False, 1e-10, [1.0] * len(groups), self.top_db).reshape(mel.shape)
        result = torch.from_numpy(_stages.apply("cepstrum", self._processor, decibels))
        return result.transpose(-1, -2).to(waveform.dtype)

    def _tables(self) -> dict[str, Callable[[], Tensor] | None]:
        def matrix() -> Tensor:
            identity = torch.eye(self.MelSpectrogram.n_mels).numpy()
            return torch.from_numpy(_stages.apply("cepstrum", self._processor, identity))

        return {"dct_mat": matrix}


class Resample(_Module):
    """As torchaudio.transforms.Resample, with its default filter."""

    def __init__(
        self,
        orig_freq: int = 16000,
        new_freq: int = 16000,
        resampling_method: str = "sinc_interp_hann",
        lowpass_filter_width: int = 6,
        rolloff: float = 0.99,
        beta: float | None = None,
        *,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if orig_freq != new_freq:
            refuse("resampling_method", resampling_method, ["sinc_interp_hann"])
            refuse("lowpass_filter_width", lowpass_filter_width, [6])
            refuse("rolloff", rolloff, [0.99])
        self.orig_freq, self.new_freq, self.resampling_method = orig_freq, new_freq, resampling_method
        self.lowpass_filter_width, self.rolloff, self.beta = lowpass_filter_width, rolloff, beta
        self._resampler = Resampler(orig_freq, new_freq, "hann")

    def forward(self, waveform: Tensor) -> Tensor:
        if self.orig_freq == self.new_freq:
            return waveform
        _check_waveform(waveform)
        return self._resampler(waveform).to(waveform.dtype)

    def _tables(self) -> dict[str, Callable[[], Tensor] | None]:
        return {"kernel": None}


_KALDI_WINDOWS = {"hanning": "hann", "rectangular": "boxcar"} | {
    w: w for w in ("hamming", "povey", "blackman")
}


@functools.lru_cache(maxsize=32)
def _kaldi(sample_rate: int, config: str) -> Processor:
    return Processor("kaldi", sr=sample_rate, config=json.loads(config))


def fbank(
    waveform: Tensor,
    blackman_coeff: float = 0.42,
    channel: int = -1,
    dither: float = 0.0,
    energy_floor: float = 1.0,
    frame_length: float = 25.0,
    frame_shift: float = 10.0,
    high_freq: float = 0.0,
    htk_compat: bool = False,
    low_freq: float = 20.0,
    min_duration: float = 0.0,
    num_mel_bins: int = 23,
    preemphasis_coefficient: float = 0.97,
    raw_energy: bool = True,
    remove_dc_offset: bool = True,
    round_to_power_of_two: bool = True,
    sample_frequency: float = 16000.0,
    snip_edges: bool = True,
    subtract_mean: bool = False,
    use_energy: bool = False,
    use_log_fbank: bool = True,
    use_power: bool = True,
    vtln_high: float = -500.0,
    vtln_low: float = 100.0,
    vtln_warp: float = 1.0,
    window_type: str = "povey",
) -> Tensor:
    """As torchaudio.compliance.kaldi.fbank: frames × bands, from channels × time.

    Dither is melspec's own noise, with a seed from torch's generator.
    """
    _check_waveform(waveform)
    refuse("vtln_warp", vtln_warp, [1.0])
    refuse("window_type", window_type, _KALDI_WINDOWS)
    if window_type == "blackman" and blackman_coeff == 0:  # which a Config takes to mean 0.42
        raise ValueError("blackman_coeff must be above 0")
    samples = waveform[max(channel, 0), :]
    size, hop = (int(sample_frequency * ms * 0.001) for ms in (frame_length, frame_shift))
    if not 2 <= size <= len(samples):
        raise ValueError(
            f"frame_length comes to {size} samples; it must be from 2 to the clip's {len(samples)}"
        )
    if len(samples) < min_duration * sample_frequency:
        return waveform.new_empty(0)

    frame: dict[str, Any] = {"remove_mean": bool(remove_dc_offset), "pre_emphasis": preemphasis_coefficient}
    if use_energy:
        frame |= {"energy": "raw" if raw_energy else "windowed", "energy_floor": energy_floor}
    if dither:
        frame |= {"dither": dither, "seed": int(torch.randint(1 << 52, ()))}
    stft = {
        "n_fft": 1 << (size - 1).bit_length() if round_to_power_of_two else size,
        "win_length": size,
        "hop_length": hop,
        "window": {
            "shape": _KALDI_WINDOWS[window_type],
            "parameter": blackman_coeff * (window_type == "blackman"),
        },
        "framing": "snipped" if snip_edges else "mid_hop",
    }
    config = {
        "gain": 0,
        "frame": frame,
        "stft": stft,
        "power": 2 if use_power else 1,
        "mel": {"bands": num_mel_bins, "fmin": low_freq, "fmax": high_freq},
        "log": {} if use_log_fbank else _LINEAR,
        "normalize": {"per_clip": "mean" if subtract_mean else ""},
    }
    features = _kaldi(integer("sample_frequency", sample_frequency), json.dumps(config))(samples)
    if use_energy and htk_compat:  # which has the energy last
        features = features.roll(-1, 1)
    return features.to(waveform.dtype)
