#!/bin/sh
# On x86-64 Debian, cross-compile for aarch64 and test under emulation. Arguments go to pytest.
# Needs the packages gcc-aarch64-linux-gnu and qemu-user, and installs nothing on the system.
. "$(dirname "$0")/common.sh"

work=$PWD/build/aarch64
root=$work/root
rm -rf "$work"
mkdir -p "$work/apt/lists/partial" "$work/apt/archives/partial" "$work/bin"
touch "$work/apt/status"

arm_apt() {
    apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::Cache="$work/apt" \
        -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" "$@"
}
arm_apt update
arm_apt install --download-only --no-install-recommends python3 libpython3-dev libgomp1 libstdc++6
for package in "$work"/apt/archives/*.deb; do
    dpkg-deb --extract "$package" "$root"
done
version=$(readlink "$root/usr/bin/python3" | sed s/python//)

enter "$work/venv"
CC=aarch64-linux-gnu-gcc LDSHARED="aarch64-linux-gnu-gcc -shared" \
    CFLAGS="-I$root/usr/include/python$version -idirafter $root/usr/include" \
    SETUPTOOLS_EXT_SUFFIX=.so python -m pip wheel --quiet --no-deps --wheel-dir "$work" \
    --config-settings=--build-option=--plat-name=linux_aarch64 .
pip_install --target "$root/usr/lib/python3/dist-packages" --python-version "$version" \
    --platform linux_aarch64 --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
    --platform manylinux2014_aarch64 --only-binary :all: "$(ls "$work"/*.whl)[test]"

# The wrapper is also sys.executable, so that the tests' child processes are emulated too.
cat > "$work/bin/python" <<END
#!/bin/sh
PYTHONHOME="$root/usr" exec qemu-aarch64 -cpu neoverse-n1 -L "$root" -0 "\$0" \\
    "$root/usr/bin/python3" "\$@"
END
chmod +x "$work/bin/python"
PATH=$work/bin:$PATH
# The emulator's own memory would count as scratch.
run_tests --deselect tests/kernels/test_process.py::test_scratch_memory_is_small "$@"
