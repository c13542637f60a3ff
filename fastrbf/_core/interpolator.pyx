"""The loops of RBFInterpolator, in float64, built once for each instruction set.

The parts are included, not imported, to let the C compiler inline across them. Each uses only
those before it.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.pyport cimport PY_SSIZE_T_MAX
from cython.parallel cimport parallel
from libc.float cimport DBL_EPSILON
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcmp, memcpy, memset

from fastrbf._core cimport machine
from fastrbf._core.simd cimport (
    EXP_BATCH, LANES, if_equal, load, load_first, load_once, prefetch, real, rounded, splat, store,
    vabs, vec, vexp_minus, vlogs, vmax, vmin, vsqrt,
)

cnp.import_array()

ctypedef Py_ssize_t idx

cdef int REAL_KIND = cnp.NPY_FLOAT64

include "support/memory.pxi"
include "support/team.pxi"

include "kernels/basis.pxi"

include "interpolation/arrays.pxi"
include "interpolation/inspection.pxi"
include "interpolation/sums.pxi"
include "interpolation/system.pxi"
include "interpolation/elimination.pxi"
include "interpolation/dense.pxi"
include "interpolation/local.pxi"
include "interpolation/ordering.pxi"
include "interpolation/boxes.pxi"
include "interpolation/operators.pxi"
include "interpolation/translation.pxi"
