"""Checks and views of arrays, for calls so small that NumPy's own would be most of their time."""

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


def split(cnp.ndarray flat not None, *shapes):
    """Views of a vector's consecutive parts, in the given shapes of at most two dimensions."""
    cdef cnp.npy_intp[2] dimensions
    cdef cnp.npy_intp i, size, start = 0
    cdef tuple shape
    cdef list parts = []
    if flat.ndim != 1 or not cnp.PyArray_ISCARRAY(flat):
        raise ValueError("only a writable, contiguous vector can be split")
    for shape in shapes:
        size = 1
        for i in range(min(len(shape), 2)):
            dimensions[i] = shape[i]
            size *= dimensions[i]
        if len(shape) > 2 or not 0 <= size <= flat.shape[0] - start:
            raise ValueError("the shapes don't fit the vector")
        part = cnp.PyArray_SimpleNewFromData(
            len(shape), dimensions, cnp.PyArray_TYPE(flat), cnp.PyArray_GETPTR1(flat, start)
        )
        cnp.set_array_base(part, flat)
        parts.append(part)
        start += size
    return parts
