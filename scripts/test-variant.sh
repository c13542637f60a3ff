#!/bin/sh
# Test another build of the core. Arguments after the first go to pytest.
. "$(dirname "$0")/common.sh"

variant=${1:-}
case $variant in
    no-openmp) export FASTRBF_NO_OPENMP=1 ;;
    one-lane) export FASTRBF_ONE_LANE=1 ;;
    clang) export CC=clang ;;
    sanitized) export CC=gcc FASTRBF_CHECKED=1 CFLAGS=-fsanitize=address ;;
    *) echo "usage: $0 no-openmp|one-lane|clang|sanitized [pytest arguments]" >&2; exit 2 ;;
esac
shift

enter .venv-variant
pip_install ".[test]"
if [ "$variant" = sanitized ]; then
    # The sanitizer must load first, and find the C++ runtime that SciPy throws exceptions with.
    LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so.6)"
    export LD_PRELOAD PYTHONMALLOC=malloc
    export ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16
    # Its report would be lost if pytest held the file descriptors. A failed bounds check
    # cannot propagate out of the loops, and shows only as an unraisable exception.
    set -- --capture=sys -W error::pytest.PytestUnraisableExceptionWarning "$@"
    # The quarantine holds freed memory back, which looks like a leak.
    set -- --deselect tests/estimators/test_concurrency.py::test_memory_is_flat "$@"
elif [ "$variant" = one-lane ]; then
    # Its scratch is too small to reach the test's limit.
    set -- --deselect tests/estimators/test_concurrency.py::test_running_out_of_memory "$@"
fi
run_tests "$@"
