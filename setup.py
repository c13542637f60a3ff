"""Builds the core's one source for each instruction set and precision.

Switches, as environment variables set to 1:
FASTRBF_CHECKED (bounds checks, debug symbols), FASTRBF_NO_OPENMP, FASTRBF_ONE_LANE.
"""

import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, LinkError, PlatformError

CORE = "fastrbf/_core"
WINDOWS = sysconfig.get_platform().startswith("win")
CHECKED, NO_OPENMP, ONE_LANE = (
    os.environ.get(f"FASTRBF_{name}") == "1" for name in ("CHECKED", "NO_OPENMP", "ONE_LANE")
)

X86_ISAS = {"avx2": ["-mavx2", "-mfma"], "avx512": ["-mavx512f", "-mavx512dq", "-mfma"]}
# No -ffast-math: it breaks NaN, and can turn subnormal numbers off for the whole process.
FLAGS = ["-ffp-contract=fast", "-fno-math-errno", "-fno-wrapv"]
# Newer GCCs leave some sums unfused, so that a row's bits would depend on the rows beside it.
FLAGS.append("--param=avoid-fma-max-bits=0")
FLAGS += ["-O1", "-g1"] if CHECKED else ["-O3", "-g0"]
if ONE_LANE:
    # GCC would vectorise some sums and not others, and they would round differently.
    FLAGS.append("-fno-tree-vectorize")
MACROS = [
    ("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION"),
    # The register tiles are fast only once their constant arguments are folded in.
    ("CYTHON_INLINE", "inline __attribute__((always_inline))"),
    *([("FASTRBF_ONE_LANE", "1")] if ONE_LANE else []),
]
if WINDOWS:
    # GCC spills wide vectors to the stack as if it were aligned for them (its bug 54412).
    FLAGS.append("-Wa,-muse-unaligned-vector-move")
    MACROS.append(("MS_WIN64", ""))  # older Pythons define it only for MSVC
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
}

# The flags to compile and to link with. Apple's Clang refuses the first pair, and has no runtime.
LIBOMP = f"{os.environ.get('HOMEBREW_PREFIX', '/opt/homebrew')}/opt/libomp"
OPENMP_FLAGS = [
    (["-fopenmp"], ["-fopenmp"]),
    (["-Xpreprocessor", "-fopenmp", f"-I{LIBOMP}/include"], [f"-L{LIBOMP}/lib", "-lomp"]),
]

GNU_PROBE = "typedef float v __attribute__((vector_size(16)));\n"
X86_PROBE = "#ifndef __x86_64__\n#error baseline only\n#endif\n"
OPENMP_PROBE = "#include <omp.h>\nint probe(void) { return _OPENMP + omp_pause_soft; }"


def module(name: str, source: str, flags: list[str]) -> Extension:
    return Extension(
        f"fastrbf._core.{name}",
        [f"{CORE}/{source}"],
        include_dirs=[CORE, numpy.get_include()],
        define_macros=MACROS,
        # Python finds a module's entry point by its name, and the engines share one source.
        extra_compile_args=[*FLAGS, *flags, f"-DPyInit_{Path(source).stem}=PyInit_{name}"],
    )


def engines(isa: str, flags: list[str]) -> list[Extension]:
    return [
        module(f"{isa}_float{bits}", "engine.pyx", [*flags, f"-DREAL_BITS={bits}"])
        for bits in (32, 64)
    ] + [module(f"{isa}_interpolator", "interpolator.pyx", [*flags, "-DREAL_BITS=64"])]


PORTABLE = [module(name, f"{name}.pyx", []) for name in ("cpu", "arrays")] + engines("baseline", [])
X86_ONLY = [engine for isa, flags in X86_ISAS.items() for engine in engines(isa, flags)]


class BuildCore(build_ext):
    """Builds in parallel: for the compiler's target, and with OpenMP if the compiler has it."""

    def build_extensions(self) -> None:
        if not self.can_build(GNU_PROBE, [], []):
            raise PlatformError("fastrbf needs GCC or Clang (MinGW-w64 on Windows); set CC to one")
        if self.can_build(X86_PROBE, [], []):
            self.compiler.define_macro("FASTRBF_X86_ISAS")
        else:
            self.extensions = PORTABLE
        compiling, linking = ([], []) if NO_OPENMP else self.openmp_flags()
        translated = {
            source: self.translate(source) for source in {e.sources[0] for e in self.extensions}
        }
        for extension in self.extensions:
            # An object file is named after its source, so each module compiles its own copy.
            copy = f"{self.build_temp}/{extension.name}.c"
            extension.sources = [shutil.copy(translated[extension.sources[0]], copy)]
            extension.extra_compile_args += compiling
            extension.extra_link_args += linking
        self.parallel = os.cpu_count()
        super().build_extensions()

    def openmp_flags(self) -> tuple[list[str], list[str]]:
        for flags in OPENMP_FLAGS:
            if self.can_build(OPENMP_PROBE, *flags):
                return flags
        self.warn("the compiler has no OpenMP 5: fastrbf will run on one thread")
        return [], []

    def translate(self, source: str) -> str:
        (extension,) = cythonize(
            source, build_dir=self.build_temp, compiler_directives=DIRECTIVES, force=True
        )
        return extension.sources[0]

    def can_build(self, program: str, compiling: list[str], linking: list[str]) -> bool:
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "probe.c")
            probe.write_text(program)
            try:
                objects = self.compiler.compile([str(probe)], folder, extra_postargs=compiling)
                self.compiler.link_shared_object(objects, "probe", folder, extra_postargs=linking)
            except CompileError, LinkError:
                return False
        return True


setup(
    ext_modules=PORTABLE + X86_ONLY,
    cmdclass={"build_ext": BuildCore},
    # Time stamps don't show a change of switch or compiler, so nothing is reused.
    options={"build": {"force": True, **({"compiler": "mingw32"} if WINDOWS else {})}},
)
