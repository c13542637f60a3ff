#!/bin/sh
# On x86-64 Debian, cross-compile for aarch64 and test under emulation. Arguments go to pytest.
# Needs micromamba and the packages gcc-aarch64-linux-gnu and qemu-user.
. "$(dirname "$0")/common.sh"

work=$PWD/build/aarch64
root=$work/python
rm -rf "$work"
mkdir -p "$work/bin"

enter "$work/venv"
version=$(python -c "import sys; print('%d.%d' % sys.version_info[:2])")
micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$root" \
    --platform linux-aarch64 "python=$version" libgomp libstdcxx

CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" \
    CFLAGS="-I$root/include/python$version" \
    SETUPTOOLS_EXT_SUFFIX=.so python -m pip wheel --quiet --no-deps --wheel-dir "$work" \
    --config-settings=--build-option=--plat-name=linux_aarch64 .
pip_install --target "$root/lib/python$version/site-packages" --upgrade \
    --platform linux_aarch64 --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
    --platform manylinux2014_aarch64 --only-binary :all: "$(ls "$work"/*.whl)[test]"

# The wrapper is also sys.executable, so that the tests' child processes are emulated too.
cat > "$work/bin/python" <<END
#!/bin/sh
PYTHONHOME="$root" exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "\$0" \\
    -E LD_LIBRARY_PATH="$root/lib" "$root/bin/python3" "\$@"
END
chmod +x "$work/bin/python"
PATH=$work/bin:$PATH
# The emulator's own memory would count as scratch.
run_tests --deselect tests/kernels/test_process.py::test_scratch_memory_is_small "$@"
