"""Quick tests for arrays that the core can take as they are."""

cimport numpy as cnp

cnp.import_array()


cpdef bint is_readable(value) noexcept:
    """Whether it is a plain, aligned, native array of booleans, integers, float32 or float64."""
    return (
        cnp.PyArray_CheckExact(value) and cnp.PyArray_TYPE(value) <= cnp.NPY_DOUBLE
        and cnp.PyArray_ISBEHAVED_RO(value)
    )


def shared_precision(X, centers):
    """32 or 64 for two readable matrices with the same features; 0 for anything else."""
    if not (
        is_readable(X) and is_readable(centers)
        and cnp.PyArray_NDIM(X) == cnp.PyArray_NDIM(centers) == 2
        and cnp.PyArray_DIM(X, 1) == cnp.PyArray_DIM(centers, 1)
    ):
        return 0
    return 32 if cnp.PyArray_TYPE(X) == cnp.PyArray_TYPE(centers) == cnp.NPY_FLOAT else 64
