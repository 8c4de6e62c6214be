"""Fit the Kaiser filter to what soxr HQ does to impulses, and write ../fits.go.

It needs NumPy, SciPy, python-soxr and gofmt, and takes about a minute:

    python internal/resample/testdata/fit_soxr.py

Every constant is a least-squares fit. The shape of the model, such as which
stages a ratio has, is the one in ../soxr.go and ../start.go.
"""

from __future__ import annotations

import math
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import soxr
from scipy.optimize import least_squares
from scipy.special import i0

Array = npt.NDArray[np.float64]
Ratio = tuple[int, int]  # from, to

# soxr needs no interpolating stage for these.
SIMPLE = [(1, to) for to in (2, 3, 4, 5, 6, 8, 12, 16, 20)] + [(2, 3), (3, 4), (3, 16)]
SIMPLE += [(source, 1) for source in (2, 3, 4, 6, 8, 12, 16, 24, 32)] + [(3, 2), (4, 3)]


class Sinc(NamedTuple):
    """A sinc under a Kaiser taper."""

    cutoff: float
    half_width: float
    beta: float

    def at(self, t: Array) -> Array:
        taper = i0(self.beta * np.sqrt(np.maximum(1 - (t / self.half_width) ** 2, 0))) / i0(self.beta)
        return np.where(abs(t) < self.half_width, self.cutoff * np.sinc(self.cutoff * t) * taper, 0)

    def stretched(self, unit: float) -> Sinc:
        return Sinc(self.cutoff / unit, self.half_width * unit, self.beta)


def solve(residuals: Callable[[Array], Array], guess: Sequence[float]) -> list[float]:
    return [float(x) for x in least_squares(residuals, guess, x_scale="jac", gtol=None, xtol=1e-10).x]


def fit_sharp(ratio: Ratio, droop_terms: int = 0) -> Sinc:
    """Fit the whole response, in periods of the lower rate.

    An interpolating stage adds a slight droop, which a short free filter absorbs.
    """
    source, target = ratio
    lower = min(ratio) / source
    places = (math.ceil(300 / lower / source) * source + 1) * np.arange(1, min(source, 8) + 1)
    impulses = np.zeros(places[-1] + places[0])
    impulses[places] = 1
    out = soxr.resample(impulses, source, target) / lower
    times = (np.arange(len(out)) * source / target - places[:, None]) * lower
    near = abs(times) < 125
    t, measured = times[near], np.broadcast_to(out, times.shape)[near]

    def residuals(p: Array) -> Array:
        h = Sinc(*p)
        if not droop_terms:
            return np.asarray(h.at(t) - measured)
        copies = np.stack([h.at(t + k / 2) + h.at(t - k / 2) for k in range(droop_terms)], axis=1)
        return np.asarray(copies @ np.linalg.lstsq(copies, measured)[0] - measured)

    return Sinc(*solve(residuals, [0.957, 100, 13.5]))


def fit_octave(octaves: int) -> tuple[float, float]:
    """Return the periods and β for going down by 2^octaves·rest, with rest from 1 to 1.5.

    The half-width is ⌈periods·rest⌉ + ¼ samples at rest times the lower rate, so
    each ratio bounds periods from both sides.
    """
    fits = {source / 23: fit_sharp((source << octaves, 23), droop_terms=10) for source in range(24, 35)}
    samples = {rest: round(fit.half_width * rest - 0.25) for rest, fit in fits.items()}
    low, high = (
        max((n - 1) / rest for rest, n in samples.items()),
        min(n / rest for rest, n in samples.items()),
    )
    assert low < high
    return (low + high) / 2, float(np.median([fit.beta for fit in fits.values()]))


Stages = list[tuple[Sinc, float]]  # filters, and the spacing of their results, in inputs
INPUTS = 48  # of the impulses at the start that are measured


def measured_loss(ratio: Ratio) -> Array:
    """Return what each of the first inputs lacks, against the same after silence."""
    source, target = ratio
    periods = math.ceil(400 / min(ratio))
    rows = []
    for i in range(INPUTS):
        x = np.zeros(2 * periods * source)
        x[periods * source + i] = 1
        late = soxr.resample(x, source, target)[periods * target :]
        rows.append(late - soxr.resample(x[periods * source :], source, target))
    return np.array(rows)


def modelled_loss(stages: Stages, outputs: int) -> Array:
    """Return what the stages lose by dropping their results from before time 0."""
    whole = kept = np.eye(INPUTS)
    times, spacing = np.arange(INPUTS, dtype=np.float64), 1.0
    for i, (h, step) in enumerate(stages):
        first, last = (times[0] - h.half_width) // step, (times[-1] + h.half_width) // step
        indices = np.arange(outputs) if i == len(stages) - 1 else np.arange(first, last + 1)
        later: Array = step * indices.astype(np.float64)
        weights = spacing * h.at(later - times[:, None])
        whole, kept = whole @ weights, kept @ weights * (later >= 0)
        times, spacing = later, step
    return np.asarray(whole - kept)


def fit_stage(
    ratios: list[Ratio], stages: Callable[[Sinc, Sinc, float], Stages], guess: Sinc, free: int = 3
) -> Sinc:
    """Fit the first free fields of the filter that stages(filter, sharp, from/to) places."""
    cases = [
        (fit_sharp(r, 0 if r in SIMPLE else 10).stretched(r[0] / min(r)), r[0] / r[1], measured_loss(r))
        for r in ratios
    ]

    def residuals(p: Array) -> Array:
        h = Sinc(*p, *guess[free:])
        gaps = [modelled_loss(stages(h, sharp, r), loss.shape[1]) - loss for sharp, r, loss in cases]
        return np.concatenate([gap.ravel() for gap in gaps])

    return Sinc(*solve(residuals, guess[:free]), *guess[free:])


def after_sharp(h: Sinc, sharp: Sinc, ratio: float) -> Stages:
    return [(sharp, 0.5), (h.stretched(0.5), ratio)]


def before_sharp(h: Sinc, sharp: Sinc, ratio: float) -> Stages:
    return [(h.stretched(ratio / 2), ratio / 2), (sharp, ratio)]


def halving(h: Sinc, sharp: Sinc, ratio: float) -> Stages:
    return [(h.stretched(2**k), 2 ** (k + 1)) for k in range(math.frexp(ratio)[1] - 2)] + [(sharp, ratio)]


def quadrupling(h: Sinc, sharp: Sinc, ratio: float) -> Stages:
    return [(sharp, 4 * ratio), (h.stretched(4 * ratio), ratio)]


def interpolating_then_quadrupling(interpolator: Sinc) -> Callable[[Sinc, Sinc, float], Stages]:
    """The last filter is the shorter, the more room the sharp one has left it."""

    def stages(h: Sinc, sharp: Sinc, ratio: float) -> Stages:
        step = 4 * ratio
        last = Sinc(1 - (1 - h.cutoff) * step, h.half_width / (1 - h.cutoff * step) + 0.5, h.beta)
        return [*after_sharp(interpolator, sharp, step), (last.stretched(step), ratio)]

    return stages


def go_fields(h: Sinc) -> str:
    return f"{{{h.cutoff:.7f}, {h.half_width:.3f}, {h.beta:.3f}}}"


def main() -> None:
    simple = {ratio: fit_sharp(ratio) for ratio in SIMPLE}
    cutoff = float(np.median([fit.cutoff for fit in simple.values()]))
    # A wider filter with a larger β loses nearly the same, so the short ones keep this β.
    interpolator = Sinc(0.9, 7, 14)
    stages = {
        "halvingFit": fit_stage([(4, 1), (6, 1)], halving, Sinc(0.5, 17, 13)),
        "longHalvingFit": fit_stage([(16, 1), (24, 1)], halving, Sinc(0.5, 19, 15)),
        "afterSharpFit": fit_stage([(160, 147), (147, 160), (320, 441)], after_sharp, interpolator, 2),
        "afterSharpWideFit": fit_stage([(441, 320), (5, 4)], after_sharp, interpolator, 2),
        "beforeSharpFit": fit_stage([(147, 80), (8, 5)], before_sharp, interpolator, 2),
    }
    after = interpolating_then_quadrupling(stages["afterSharpFit"])
    stages["quadruplingFit"] = fit_stage([(80, 441), (40, 441), (147, 640)], after, Sinc(0.957, 4.6, 14), 2)
    last = {r: fit_stage([r], quadrupling, Sinc(0.98, 12, 14)) for r in SIMPLE if r[1] > 5 * r[0]}
    lines = [
        f"// Code generated by testdata/fit_soxr.py from {soxr.__libsoxr_version__}. DO NOT EDIT.\n",
        "package resample\n",
        f"const sharpCutoff = {cutoff:.7f}\n",
        "var specialFits = map[ratio]kaiserFit{",
        *(f"{{{r[0]}, {r[1]}}}: {{{fit.half_width:.3f}, {fit.beta:.3f}}}," for r, fit in simple.items()),
        "}\n\nvar octaveFits = []kaiserFit{",
        *("{{{:.2f}, {:.3f}}},".format(*fit_octave(octaves)) for octaves in range(5)),
        "}\n\nvar specialQuadruplingFits = map[ratio]stageFit{",
        *(f"{{{r[0]}, {r[1]}}}: {go_fields(h)}," for r, h in last.items()),
        "}\n\nvar (",
        *(f"{name} = stageFit{go_fields(h)}" for name, h in stages.items()),
        ")",
    ]
    source = subprocess.run(["gofmt"], input="\n".join(lines), capture_output=True, check=True, text=True)
    (Path(__file__).parent.parent / "fits.go").write_text(source.stdout)


if __name__ == "__main__":
    main()
