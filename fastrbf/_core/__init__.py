"""Loads the compiled engines of one instruction set, one for each precision."""

import os
import sys
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .threads import openmp_settings, thread_cap

if sys.platform == "darwin":
    # Other wheels carry a libomp too, and the second copy to start would abort the process.
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "True")

try:
    with openmp_settings():
        cpu = import_module(".cpu", __name__)
except ModuleNotFoundError as error:
    raise ImportError(
        f"fastrbf was imported from an unbuilt source tree ({__path__[0]}). Run Python from "
        "another folder or with -P to get the installed package, or build here: pip install -e ."
    ) from error

if TYPE_CHECKING:
    import numpy as np

    from .engine import Engine
    from .interpolator import Interpolator

engines: dict[int, Engine] = {}  # by the bits of their precision
_isa = ""


def select(isa: str) -> None:
    """Use the engines built for `isa` from now on."""
    global _isa
    if isa not in cpu.available_isas():
        raise ValueError(
            f"FASTRBF_ISA is {isa!r}; on this CPU it must be one of {cpu.available_isas()}"
        )
    for bits in (32, 64):
        engine: Any = import_module(f".{isa}_float{bits}", __name__)
        engine.cap_threads(thread_cap())
        engines[bits] = engine
    _isa = isa


def engine_for(dtype: np.dtype[Any]) -> Engine:
    return engines[8 * dtype.itemsize]


def interpolation_loops() -> Interpolator:
    """The loops of ``RBFInterpolator`` for the instruction set in use, loaded on first use."""
    return _interpolation_loops(_isa)


@cache
def _interpolation_loops(isa: str) -> Interpolator:
    module: Any = import_module(f".{isa}_interpolator", __name__)
    module.cap_threads(thread_cap())
    return module


def build_info() -> dict[str, Any]:
    """Describe the compiled core in use.

    Returns
    -------
    dict
        ``isa``, the instruction set in use; ``available_isas``, those that this CPU runs;
        ``openmp``, whether the core was built with threads; ``threads``, how many a large call
        would use now; and ``compiler``.
    """
    return {
        "isa": _isa,
        "available_isas": cpu.available_isas(),
        "openmp": cpu.OPENMP,
        "threads": engines[64].max_threads(),
        "compiler": cpu.COMPILER,
    }


select(os.environ.get("FASTRBF_ISA") or cpu.available_isas()[0])
if os.name == "posix":
    os.register_at_fork(before=cpu.release_threads)
