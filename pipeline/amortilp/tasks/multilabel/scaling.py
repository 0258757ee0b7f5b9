"""Brings features of an unusual size to about 1, since the learners stall on any other."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array

from amortilp.arrays import Floats

LARGEST, SMALLEST = 4.0, 1e-3
"""A feature is left as it is if the root mean square of its non-zero values lies between these."""


@dataclass(frozen=True)
class Scaling:
    """A learner sees `(feature − shift) / scale`."""

    shift: Floats
    scale: Floats

    @classmethod
    def of(cls, features: csr_array) -> "Scaling":
        """Only a feature that most rows have is centred, so that a sparse matrix stays sparse."""
        n_rows, n_features = features.shape

        def total(values: Floats) -> np.ndarray:
            return np.bincount(features.indices, values, n_features)

        count = total(features.data != 0)
        size = np.sqrt(total(features.data**2) / np.maximum(count, 1))
        dense = count > n_rows / 2
        unusual = (size > LARGEST) | (dense & (size < SMALLEST))
        shift = np.where(unusual & dense, total(features.data) / n_rows, 0.0)
        squares = total((features.data - shift[features.indices]) ** 2 * (features.data != 0))
        deviation = np.sqrt((squares + (n_rows - count) * shift**2) / n_rows)
        # A constant feature keeps its size as the scale, or its rounding would be magnified.
        scale = np.where(dense & (deviation > 1e-12 * size), deviation, size)
        return cls(shift, np.where(unusual & (scale > 0), scale, 1.0))

    def applied(self, features: csr_array) -> csr_array:
        if (self.scale == 1).all() and not self.shift.any():
            return features
        shifts = csr_array(np.ones((features.shape[0], 1))) @ csr_array(self.shift[None])
        return csr_array((features - shifts) @ diags_array(1 / self.scale))

    def undone(self, weights: Floats) -> Floats:
        """Weights that give the same scores to the features as they were. The bias comes next."""
        n_features, weights = len(self.scale), weights.copy()
        weights[:n_features] /= self.scale[:, None]
        weights[n_features] -= self.shift @ weights[:n_features]
        return weights
