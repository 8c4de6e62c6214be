"""Write the test clips, each with libsndfile's samples beside it as raw float32.

Needs lame and ffmpeg on PATH. The versions used go to versions.txt.
"""

import random
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

HERE = Path(__file__).parent

# name: sample rate, channels, amplitude, encoder
ENCODED = {
    "8000_mono": (8000, 1, 1.0, "lame -V4"),
    "11025_joint": (11025, 2, 1.0, "lame -b 32"),
    "12000_mono": (12000, 1, 1.0, "lame --abr 24"),
    "16000_quiet": (16000, 1, 0.002, "lame -b 64"),
    "22050_untagged": (22050, 1, 1.0, "lame -t -b 32"),
    "24000_crc": (24000, 2, 1.0, "lame -p -m s -b 96"),
    "32000_free": (32000, 1, 1.0, "lame --freeformat -b 100"),
    "44100_joint": (44100, 2, 1.0, "lame -V2"),
    "44100_mid_side": (44100, 2, 1.0, "lame -m f -b 320"),
    "48000_ffmpeg": (48000, 1, 1.0, "ffmpeg"),
}

# Encoders on hand write neither intensity stereo nor mixed blocks.
# name: sample rate, mode extension (1: intensity, 2: mid-side), mixed blocks
RANDOM = {
    "44100_intensity": (44100, 1, False),
    "48000_intensity_mixed": (48000, 3, True),
    "22050_intensity": (22050, 1, False),
    "16000_intensity_mid_side": (16000, 3, False),
    "24000_mixed": (24000, 2, True),
    "8000_mixed": (8000, 0, True),
}

RATES = [44100, 48000, 32000, 22050, 24000, 16000, 11025, 12000, 8000]
ESCAPE_BITS = [0] * 16 + [1, 2, 3, 4, 6, 8, 10, 13, 4, 5, 6, 7, 8, 9, 11, 13]


def encode(path: Path, rate: int, channels: int, amplitude: float, tool: str) -> None:
    """Encode a chirp in noise, with a click that forces short blocks."""
    rng = np.random.default_rng(rate)
    t = np.arange(3001)[:, None]
    signal = 0.3 * np.sin(t * t / 4000 + np.arange(channels) / 4)
    signal += rng.normal(0, 0.01, signal.shape)
    signal[1900:1940] += rng.uniform(-0.6, 0.6, (40, channels))
    with tempfile.NamedTemporaryFile(suffix=".wav") as wav:
        soundfile.write(wav.name, amplitude * signal, rate, "PCM_24")
        if tool == "ffmpeg":
            command = ["ffmpeg", "-v", "error", "-y", "-i", wav.name, "-b:a", "64k"]
        else:
            command = [*tool.split(), "--quiet", "--resample", str(rate), wav.name]
        subprocess.run([*command, str(path)], check=True)


def fields(*pairs: tuple[int, int]) -> str:
    """Join (value, width) pairs into a string of bits."""
    return "".join(f"{value:0{width}b}" for value, width in pairs)


def random_granule(rng: random.Random, mpeg1: bool, block: int, mixed: bool, sparse: bool) -> str:
    """Side information under which any main data are valid.

    Every Huffman table is a complete code, so it is enough to allow each pair
    its longest code. A sparse granule leaves the upper bands to intensity stereo.
    """
    table = rng.choice([t for t in range(1, 32) if t not in (4, 14)])
    tables = [table, rng.choice([1, 2, 3, 5, 6]), rng.choice([0, 1, 7])]
    pairs = rng.randrange(3 if sparse else 40)
    bits = 180 + pairs * (21 + 2 * ESCAPE_BITS[table])
    bits = min(bits + rng.randrange(30 if sparse else 600), 2400)
    side = fields((bits, 12), (pairs, 9), (190 - 5 * ESCAPE_BITS[table], 8))
    # Sizes 14 and 15 could give intensity position 9, which divides by zero.
    side += fields((rng.randrange(14), 4) if mpeg1 else (rng.randrange(512), 9))
    if block:
        side += fields((1, 1), (block, 2), (mixed, 1), (tables[0], 5), (tables[1], 5))
        side += fields((rng.getrandbits(9), 9))
    else:
        side += fields((0, 1), *((t, 5) for t in tables), (rng.getrandbits(7), 7))
    flags = 3 if mpeg1 else 2
    return side + fields((rng.getrandbits(flags) | sparse, flags))


def random_stream(rate: int, extension: int, mixed: bool, seed: int = 0) -> bytes:
    """Eight granules of joint stereo with random contents and every block type."""
    rng = random.Random(rate + seed)
    version, rate_index = divmod(RATES.index(rate), 3)
    mpeg1 = version == 0
    bit_rate_index, size = (14, 144 * 320_000 // rate)
    if not mpeg1:
        bit_rate_index, size = (14, 72 * 160_000 // rate)
    header = fields((0x7FF, 11), ([3, 2, 0][version], 2), (1, 2), (1, 1))
    header += fields((bit_rate_index, 4), (rate_index, 2), (1, 4), (extension, 2))
    blocks = [0, 0, 1, 2, 2, 3, 2, 0]
    stream = b""
    while blocks:
        frame_blocks = [blocks.pop(0) for _ in range(2 if mpeg1 else 1)]
        reuse = 0 if 2 in frame_blocks else rng.getrandbits(8)
        start = header + "0000" + fields((reuse, 20) if mpeg1 else (0, 10))
        while True:
            granules = [
                random_granule(rng, mpeg1, block, mixed, bool(ch & extension))
                for block in frame_blocks
                for ch in range(2)
            ]
            head = start + "".join(granules)
            if len(head) + sum(int(g[:12], 2) for g in granules) <= 8 * size:
                break
        # Ones code zeros. Long blocks may stop inside a code, as old encoders'
        # do; in short blocks that makes mpg123 keep lines of an earlier granule.
        tail = 12 if 2 in frame_blocks else 0
        for granule in granules:
            bits = int(granule[:12], 2) - tail
            head += fields((rng.getrandbits(bits), bits)) + "1" * tail
        stream += int(head.ljust(8 * size, "0"), 2).to_bytes(size)
    return stream


def main() -> None:
    for name, settings in ENCODED.items():
        encode(HERE / f"{name}.mp3", *settings)
    for name, shape in RANDOM.items():
        (HERE / f"{name}.mp3").write_bytes(random_stream(*shape))
    for path in HERE.glob("*.mp3"):
        samples, _ = soundfile.read(path, dtype="float32")
        samples.astype("<f4").tofile(path.with_suffix(".f32"))
    versions = [f"libsndfile {soundfile.__libsndfile_version__}"]
    for command in (["lame", "--version"], ["ffmpeg", "-version"]):
        banner = subprocess.check_output(command, text=True)
        versions.append(" ".join(banner.splitlines()[0].split()[:4]))
    (HERE / "versions.txt").write_text("\n".join(versions).replace(" Copyright", ""))


if __name__ == "__main__":
    main()
