"""Write derived/: cuts with transforms, padding and mixing, and what the real Lhotse makes of them.

Run it from this folder, with lhotse and soundfile installed.
"""

import shutil
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

import lhotse  # type: ignore[import-not-found]

FOLDER = Path("derived")


def record(name: str, rate: int, samples: int, channels: int = 1) -> Any:
    """Return the cut of a new file: a rising buzz over noise, which fills every band."""
    random = np.random.default_rng(samples)
    time = np.arange(samples)[:, None] / rate
    phase = 2 * np.pi * (120 * time + 90 * time**2) * (1 + np.arange(channels))
    buzz = sum(np.sin(k * phase) / k for k in range(1, 9)) * (0.6 + 0.4 * np.sin(9 * time))
    audio = (0.1 * buzz + 0.02 * random.standard_normal((samples, channels))) * (1 + np.arange(channels))
    soundfile.write(FOLDER / name, audio, rate, subtype="PCM_16")
    return lhotse.Recording.from_file(FOLDER / name).to_cut()


def part(whole: Any, name: str, start: float, duration: float) -> Any:
    cut = whole.truncate(offset=start, duration=duration).with_id(name)
    segment = lhotse.SupervisionSegment(name, cut.recording_id, 0.01, cut.duration - 0.02, cut.channel, name)
    cut.supervisions, cut.custom = [segment], {name: 1}
    return cut


def make_cuts() -> dict[str, Any]:
    wide, stereo = record("wide.flac", 16000, 9001), record("stereo.flac", 16000, 4000, channels=2)
    short, phone = record("short.flac", 44100, 7777), record("phone.flac", 8000, 2500)
    studio = record("studio.flac", 48000, 9000)
    one, two = part(wide, "one", 0.0513, 0.2049), part(wide, "two", 0.4, 0.1251)
    both = part(stereo, "both", 0.05, 0.15)
    right = part(stereo.to_mono()[1], "right", 0.02, 0.1)
    muted = one.mix(two, offset_other_by=0.05, snr=7)
    muted.tracks[0].mute = True
    return {
        "faster": one.perturb_speed(1.1),
        "slower": one.perturb_speed(0.9),
        "faster-whole": stereo.to_mono()[1].perturb_speed(1.1),
        "slower-to-the-end": part(wide, "end", 0.4, 0.1625625).perturb_speed(0.9),
        "louder": one.perturb_volume(1.7),
        "down": part(studio, "studio", 0.01301, 0.1549).resample(16000),
        "down-whole": short.resample(16000),
        "up": part(phone, "phone", 0.1001, 0.1549).resample(16000),
        "down-faster": part(short, "short", 0.0207, 0.15).resample(16000).perturb_speed(1.1),
        "slower-down": part(short, "short", 0.0207, 0.15).perturb_speed(0.9).resample(16000),
        "faster-quieter": two.perturb_speed(1.05).perturb_volume(0.3),
        "padded": two.pad(duration=0.2),
        "padded-left": two.pad(duration=0.2, direction="left"),
        "padded-both": two.pad(num_samples=3001, direction="both"),
        "appended": two.append(right),
        "mixed": one.mix(two, offset_other_by=0.1, snr=10),
        "mixed-plainly": one.mix(two),
        "mixed-and-padded": two.pad(duration=0.15, direction="left").mix(right, 0.03, snr=-3),
        "mixed-faster": one.mix(two, offset_other_by=0.1003, snr=15).perturb_speed(1.1),
        "mixed-down": studio.mix(part(studio, "studio", 0.1, 0.05), 0.15001, snr=5).resample(16000),
        "mixed-with-stereo": two.mix(both, snr=6),
        "muted": muted,
        "nested": right.mix(muted, offset_other_by=0.02, snr=3),
        "silence": two.pad(duration=0.3).tracks[1].cut,
    }


def named(cuts: dict[str, Any]) -> Any:
    return lhotse.CutSet.from_cuts([cut.with_id(name) for name, cut in cuts.items()])


def mix_stored_features(one: Any, two: Any) -> None:
    cuts = named(
        {
            "padded": two.pad(duration=0.2),
            "padded-left": two.pad(duration=0.2, direction="left"),
            "appended": two.append(two),
            "mixed": one.mix(two, offset_other_by=0.1, snr=10),
        }
    )
    cuts.to_file(FOLDER / "feature_mixes.jsonl")
    for cut in cuts:
        np.save(FOLDER / f"feature_mix_{cut.id}.npy", cut.load_features().astype(np.float32))


def as_float32(samples: Any, _rate: int) -> Any:
    """With NumPy 2, a mix whose first track has an SNR is float64, which Fbank refuses."""
    return samples.astype(np.float32)


def main() -> None:
    warnings.simplefilter("ignore")
    lhotse.fix_random_seed(0)
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    cuts = named(make_cuts())
    cuts.to_file(FOLDER / "cuts.jsonl")
    cuts.resample(22050).to_file(FOLDER / "cuts_22050.jsonl.gz")
    fbank = lhotse.Fbank()
    with lhotse.NumpyFilesWriter(FOLDER / "feats") as storage:
        stored = {cut.id: cut.compute_and_store_features(fbank, storage, as_float32) for cut in cuts}
    named(stored).to_file(FOLDER / "cuts_feats.jsonl.gz")
    mix_stored_features(stored["louder"], stored["faster-quieter"])


if __name__ == "__main__":
    main()
