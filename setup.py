"""Builds the core's one source for each instruction set and precision.

Switches, as environment variables set to 1:
FASTRBF_CHECKED (bounds checks, debug symbols), FASTRBF_NO_OPENMP, FASTRBF_ONE_LANE.
"""

import os
import sysconfig
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError

CORE = "fastrbf/_core"
CHECKED, NO_OPENMP, ONE_LANE = (
    os.environ.get(f"FASTRBF_{name}") == "1" for name in ("CHECKED", "NO_OPENMP", "ONE_LANE")
)

ISA_FLAGS = {"baseline": []}
if sysconfig.get_platform().endswith("x86_64"):
    ISA_FLAGS["avx2"] = ["-mavx2", "-mfma"]
    ISA_FLAGS["avx512"] = ["-mavx512f", "-mavx512dq", "-mfma"]

# No -ffast-math: it breaks NaN, and can turn subnormal numbers off for the whole process.
FLAGS = ["-O3", "-ffp-contract=fast", "-fno-math-errno", "-fno-wrapv", "-g" if CHECKED else "-g0"]
MACROS = [
    ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
    # The register tiles are fast only once their constant arguments are folded in.
    ("CYTHON_INLINE", "inline __attribute__((always_inline))"),
    *([("FASTRBF_ONE_LANE", "1")] if ONE_LANE else []),
]


def module(name: str, source: str, flags: list[str]) -> Extension:
    extension = Extension(
        f"fastrbf._core.{name}",
        [f"{CORE}/{source}"],
        include_dirs=[CORE, numpy.get_include()],
        define_macros=MACROS,
        extra_compile_args=FLAGS + flags,
        depends=[str(header) for header in Path(CORE).glob("*.h")],
    )
    (compiled,) = cythonize(
        extension,
        build_dir=f"build/{'checked' if CHECKED else 'cython'}/{name}",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    )
    return compiled


class BuildCore(build_ext):
    """Builds in parallel, and with OpenMP if the compiler has it."""

    def build_extensions(self) -> None:
        if not NO_OPENMP and self.has_openmp():
            for extension in self.extensions:
                extension.extra_compile_args.append("-fopenmp")
                extension.extra_link_args = ["-fopenmp"]
        self.parallel = os.cpu_count()
        super().build_extensions()

    def has_openmp(self) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(
                "#include <omp.h>\nint main(void) { return omp_pause_resource_all(omp_pause_soft); }"
            )
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=["-fopenmp"])
                self.compiler.link_executable(objects, "probe", folder, extra_postargs=["-fopenmp"])
            except (CompileError, LinkError):
                self.warn("the compiler has no OpenMP 5: fastrbf will run on one thread")
                return False
        return True


setup(
    ext_modules=[module(name, f"{name}.pyx", []) for name in ("cpu", "arrays")]
    + [
        module(f"{isa}_float{bits}", "engine.pyx", [*flags, f"-DREAL_BITS={bits}"])
        for isa, flags in ISA_FLAGS.items()
        for bits in (32, 64)
    ],
    cmdclass={"build_ext": BuildCore},
)
