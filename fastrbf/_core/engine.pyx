"""The compiled loops, built once for each instruction set and precision.

Data move in blocks: a few vectors' worth of rows, stored feature by feature, so that each lane
carries one row. The parts are included, not imported, to let the C compiler inline across them.
Each uses only those before it.
"""

import numpy as np

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.pyport cimport PY_SSIZE_T_MAX
from cython.parallel cimport parallel
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, M_LN2, exp, pow, rint, sqrt
from libc.stdint cimport uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from fastrbf._core cimport machine
from fastrbf._core.simd cimport (
    EXP_BATCH, LANES, REAL_MAX, REGISTERS, evens, if_equal, if_less, lanes_above, load, load_first,
    load_once, odds, prefetch, real, rounded, splat, store, store_first, vabs, vec, vexp,
    vexp2_minus, vexp_minus, vlog, vlog1p, vlogs, vmax, vmin, vsqrt,
)

cnp.import_array()

ctypedef Py_ssize_t idx

dtype = np.dtype(f"f{sizeof(real)}")
cdef int REAL_KIND = dtype.num

include "support/memory.pxi"
include "support/team.pxi"
include "support/blocks.pxi"
include "support/rows.pxi"
include "support/columns.pxi"

include "kernels/basis.pxi"
include "kernels/contract.pxi"
include "kernels/gradient_sums.pxi"
include "kernels/by_rows.pxi"
include "kernels/row_sums.pxi"
include "kernels/expansion.pxi"
include "kernels/elementwise.pxi"
include "kernels/pairwise.pxi"
include "kernels/log_sum_exp.pxi"
include "kernels/whitening.pxi"
include "kernels/width_derivatives.pxi"

include "network/contention.pxi"
include "network/layers.pxi"
include "network/splines.pxi"
include "network/warp.pxi"
include "network/expanded_units.pxi"
include "network/radial.pxi"
include "network/losses.pxi"
include "network/chain.pxi"
include "network/reparametrization.pxi"
include "network/network.pxi"
include "network/adam.pxi"
