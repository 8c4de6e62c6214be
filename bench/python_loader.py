"""melspec.Loader's side of bench/python_api.py. It answers as bench/loader/main.go does.

Usage: python_loader.py CORPUS
"""

import sys

import melspec
import numpy as np

processor = melspec.Processor("torchaudio", hop_length=160, top_db=80)
loader = melspec.Loader(sys.argv[1], processor, batch_size=32, shuffle=True)
for _ in sys.stdin:
    totals = np.sum([(len(b), b.lengths.sum(), b.label_lengths.sum()) for b in loader], axis=0)
    print(*totals, 0, flush=True)
