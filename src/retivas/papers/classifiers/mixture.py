"""A Gaussian mixture (Soares and Cesar, equations 1.20 and 1.21), and passes of it over samples."""

from dataclasses import dataclass
from math import ceil
from typing import NamedTuple

import numpy as np

from retivas.arrays import Array, Floats
from retivas.papers.classifiers.base import spans
from retivas.papers.classifiers.mixture_kernels import BLOCK, GROUP, density_share, gather_moments
from retivas.papers.lanes import aligned_zeros
from retivas.threads import thread_map

_SCORING_JOB = 128 * BLOCK
_FITTING_JOB = 96 * BLOCK
_WORTH_SHARING = 32 * BLOCK


@dataclass(frozen=True, eq=False)
class Mixture:
    """c Gaussians in d dimensions: weights (c,), means (c, d), Cholesky factors (c, d, d)."""

    weights: Array
    means: Array
    factors: Array

    def terms(self, prior: float = 1.0) -> Floats:
        """The (c, d, D + 2) table that the kernels read, with D the padded number of dimensions.

        For each Gaussian, log2(prior * weight * density) = h - |Wv + s|^2, where the lower
        triangle W is in [:, :D], s in [:, D] and h in [0, D + 1].
        """
        count, dimensions = self.means.shape
        whitening = np.tril(np.linalg.inv(self.factors)) * np.sqrt(np.log2(np.e) / 2)
        widths = np.sqrt(2 * np.pi) * np.diagonal(self.factors, axis1=1, axis2=2)
        terms = np.zeros((count, dimensions, dimensions + -dimensions % GROUP + 2), np.float32)
        terms[..., :dimensions] = whitening
        terms[..., -2] = -np.einsum("kij,kj->ki", whitening, self.means)
        terms[:, 0, -1] = np.log2(prior * self.weights) - np.log2(widths).sum(axis=1)
        return terms


class Samples(NamedTuple):
    """C-contiguous (d, n) features, and the (2, d) centre and gain that standardise them."""

    columns: Floats
    scaling: Floats

    @classmethod
    def of(cls, rows: Floats, centre: Array, spread: Array) -> Samples:
        """Wrap (n, d) rows; those that are the transpose of a C-contiguous array are not copied."""
        return cls(np.ascontiguousarray(rows.T), np.array([centre, 1 / spread], np.float32))


class Expectation(NamedTuple):
    """The mean log-likelihood of standardised samples, and their moments about each mean."""

    likelihood: float
    mass: Array
    first: Array
    second: Array
    """(c, d, d); only the lower triangles are filled."""


def posterior(samples: Samples, terms: Floats, split: int) -> Floats:
    """The (n,) probability that a sample came from one of the Gaussians `terms[split:]`."""
    share = np.empty(samples.columns.shape[1], np.float32)

    def work(span: tuple[int, int]) -> None:
        density_share(samples.columns, *span, samples.scaling, terms, split, *_room(terms), share)

    thread_map(work, spans(len(share), _SCORING_JOB))
    return share


def expectation(samples: Samples, mixture: Mixture) -> Expectation:
    """The expectation step of EM."""
    dimensions, count = samples.columns.shape
    terms, means = mixture.terms(), mixture.means.astype(np.float32)

    def work(span: tuple[int, int]) -> tuple[float, Array]:
        room = _room(terms)
        centred = aligned_zeros(*room[0].shape)
        moments = np.zeros((len(terms), len(centred) + 1, len(centred) + 1))
        evidence = np.empty((2, span[1] - span[0]), np.float32)
        gather_moments(
            samples.columns, *span, samples.scaling, terms, means, *room, centred, moments, evidence
        )
        return (np.log2(evidence[0]) + evidence[1]).sum(dtype=np.float64), moments

    if count < _WORTH_SHARING:
        parts = [work((0, count))]
    else:
        jobs = 2 * ceil(count / (2 * _FITTING_JOB))
        parts = thread_map(work, spans(count, ceil(count / jobs)))
    moments = np.sum([part[1] for part in parts], axis=0)
    return Expectation(
        float(sum(part[0] for part in parts) * np.log(2) / count),
        moments[:, -1, -1],
        moments[:, :dimensions, -1],
        moments[:, :dimensions, :dimensions],
    )


def _room(terms: Floats) -> tuple[Floats, Floats, Floats]:
    """Working memory for one thread: a block of samples, its densities and their peaks."""
    count, _, width = terms.shape
    peak = aligned_zeros(2 * BLOCK)
    return aligned_zeros(width - 2, BLOCK), aligned_zeros(count, BLOCK), peak
