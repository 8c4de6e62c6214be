"""Reads a shard with webdataset and torch, and prints each sample as a JSON line."""

import hashlib
import importlib
import io
import json
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote

import torch

# Linters would take a plain import for the Go package of the same name.
webdataset = importlib.import_module("webdataset")


def main(shard: str) -> None:
    for sample in webdataset.WebDataset(shard, shardshuffle=False).decode():
        tensor = torch.load(io.BytesIO(sample["pt"]), weights_only=True)
        assert tensor.dtype == torch.float32 and tensor.is_contiguous()
        digest = hashlib.md5(tensor.numpy().tobytes()).hexdigest()
        assert digest == sample["json"]["md5"]
        word = sample["json"]["word"]
        assert unquote(sample["__key__"].split("/")[0]) == word
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "sample.pt")
            path.write_bytes(sample["pt"])
            assert torch.equal(torch.load(path, weights_only=True, mmap=True), tensor)
        by_frame = tensor.T.flatten().tolist()
        bands, frames = tensor.shape
        mel = {"Data": by_frame, "Frames": frames, "Bands": bands}
        labels = {"Key": sample["__key__"], "Class": sample["cls"], "Word": word}
        print(json.dumps({**labels, "Spectrogram": mel}))


if __name__ == "__main__":
    main(sys.argv[1])
