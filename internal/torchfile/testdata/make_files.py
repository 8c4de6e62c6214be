"""Writes the .pt files in this folder. The committed ones are from PyTorch 2.10."""

from pathlib import Path

import torch


def main() -> None:
    here = Path(__file__).parent
    matrix = torch.arange(20, dtype=torch.float32).reshape(4, 5)
    for name, value in {
        "view": matrix[1:3, 1:4],
        "transposed": matrix[:2, :3].clone().T,
        "expanded": matrix[0, :3].expand(2, 3),
        "scalar": matrix[1, 2].clone().requires_grad_(),
        "four_axes": matrix[0, :4].reshape(1, 2, 1, 2),
        "empty": torch.zeros(128, 0),
        "double": matrix.double(),
        "dict": {"mel": matrix},
    }.items():
        torch.save(value, here / f"{name}.pt")
    torch.save(matrix, here / "legacy.pt", _use_new_zipfile_serialization=False)
    torch.save(matrix, here / "protocol4.pt", pickle_protocol=4)
    torch.serialization.set_crc32_options(False)
    torch.save(matrix[0, :2].clone(), here / "no_checksum.pt")


if __name__ == "__main__":
    main()
