"""A sparse matrix that passes for an array, so that only some rows are dense at a time."""

from scipy.sparse import csr_array

from .._arrays import Array
from .._kernels.arguments import real_array


class SparseRows:
    ndim = 2

    def __init__(self, matrix: csr_array) -> None:
        self.matrix = matrix
        self.shape, self.dtype = self.matrix.shape, self.matrix.dtype

    def __len__(self) -> int:
        return int(self.shape[0])

    def __getitem__(self, rows: Array | slice) -> Array:
        return real_array(self.matrix[rows].toarray(), "X")
