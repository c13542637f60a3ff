#!/bin/sh
# On x86-64 Debian, cross-compile a Windows wheel into wheelhouse/, and test it under Wine.
# Arguments go to pytest. Needs micromamba, and root the first time, for Debian's packages.
. "$(dirname "$0")/common.sh"

work=$PWD/build/windows
root=$work/python
packages=$root/Lib/site-packages
target=$work/gcc/bin/x86_64-w64-mingw32
rm -rf "$work"

debian="wine wine64 gcc-mingw-w64-x86-64-posix-runtime mingw-w64-x86-64-dev"
if ! dpkg --status $debian > /dev/null 2>&1; then
    apt-get -qq update
    apt-get -qq install --yes --no-install-recommends $debian
fi
enter "$work/venv"
pip_install --upgrade delvewheel setuptools Cython numpy
version=$(python -c "import sys; print('%d.%d' % sys.version_info[:2])")
digits=$(echo "$version" | tr -d .)

conda_create() {
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}
windows_install() {
    pip_install --target "$packages" --platform win_amd64 --only-binary :all: "$@"
}
# Debian's MinGW-w64 links an older C runtime than Python's; this one links the same.
conda_create "$work/gcc" gcc_impl_win-64
conda_create "$root" --platform win-64 "python=$version" ucrt
rm -rf "${root:?}/lib"  # pip, laid out for Linux, where Wine would confuse it with Lib
rm "$root/DLLs/_wmi.pyd"  # it calls a function that Wine 8 lacks, and Python can do without it
pip_install --target "$work/numpy" --platform win_amd64 --only-binary :all: --no-compile numpy

cat > "$work/setup.cfg" <<END
[build_ext]
libraries = python$digits
library_dirs = $root/libs
END
# In an isolated build, pip would fetch its tools for Windows too.
CC="$target-gcc -I$root/include -I$work/numpy/numpy/_core/include" \
    DIST_EXTRA_CONFIG=$work/setup.cfg SETUPTOOLS_EXT_SUFFIX=.cp$digits-win_amd64.pyd \
    _PYTHON_HOST_PLATFORM=win-amd64 python -m pip wheel --quiet --no-deps --no-build-isolation \
    --wheel-dir "$work" .
wheel=$(basename "$work"/*.whl)
# conda-forge's runtime has Win32 threads, with which libgomp reads freed memory as a thread ends.
runtime=$(echo /usr/lib/gcc/x86_64-w64-mingw32/*-posix):/usr/x86_64-w64-mingw32/lib
delvewheel repair --add-path "$runtime" --wheel-dir wheelhouse "$work/$wheel"
# pip judges dependencies' markers by Linux, so those that only Windows has are named here.
windows_install "wheelhouse/${wheel}[test]" colorama tzdata

# An aligned move of a wide vector can crash on Windows, and pass by luck under Wine.
"$target-objdump" --disassemble "$packages"/fastrbf/_core/avx*.pyd > "$work/disassembly"
if grep -m 5 -E 'vmov(ap[sd]|dqa).*(\(.*[yz]mm|[yz]mm.*\()' "$work/disassembly"; then
    echo "The wheel has aligned moves of wide vectors" >&2
    exit 1
fi

# NumPy needs functions that Wine's own C runtime lacks. Mono and Gecko are not needed.
export WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
# Wine's folder links to /, which setuptools would search for packages if it lay in the checkout.
WINEPREFIX=$(mktemp -d)
export WINEPREFIX
trap 'wineserver --kill || true; rm -rf "$WINEPREFIX"' EXIT
winecfg -v win10
# Under Wine, Python cannot start if its output is a file, so that goes through a pipe.
python() { bash -o pipefail -c 'wine "$@" 2>&1 | cat' wine "$root/python.exe" "$@"; }
python -c "import fastrbf; assert fastrbf.build_info()['openmp']"
# Dask's scheduler never starts: it waits for a clock as coarse as Windows' own.
# polars needs bcryptprimitives.dll, which Wine 8 lacks.
polars="polars or test_one_row_gives_what_it_does_in_a_batch"
run_tests --deselect tests/cluster/test_workers.py -k "not ($polars)" "$@"
