"""Time melspec beside the Python tools and a C pipeline, and print Markdown tables.

It first checks that melspec and the Python peers compute the same values.
docs/performance.md says what to install.
"""

from __future__ import annotations

import argparse
import warnings
from pathlib import Path

from common import prepare

USUAL = ["workloads", "sizes", "resampling", "construction", "hour", "models", "streams", "files", "batches"]
OTHERS = ["kernels", "command", "sweep", "instructions"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"by default {' '.join(USUAL)}; also {' '.join(OTHERS)}")
    parser.add_argument("--audio", type=Path, help="speech to use in place of the bundled clip")
    parser.add_argument("--cells", default="", help="a regular expression for the sweep's cells to time")
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - {*USUAL, *OTHERS}:
        parser.error(f"there is no table {unknown.pop()}")
    prepare()

    # The libraries read their thread counts when they load.
    import clips
    import core
    import count
    import files
    import sweep
    import torch

    warnings.simplefilter("ignore")  # of empty bands and short clips
    clips.source = arguments.audio or clips.source
    tables = vars(core) | vars(files) | {"instructions": count.instructions}
    tables["sweep"] = lambda: sweep.sweep(arguments.cells)
    with torch.inference_mode():
        for name in arguments.tables or USUAL:
            tables[name]()


if __name__ == "__main__":
    main()
