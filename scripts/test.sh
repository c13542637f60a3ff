#!/bin/sh
# Build fastrbf into a virtual environment, and run the tests. Arguments go to pytest.
. "$(dirname "$0")/common.sh"

enter "${VENV:-.venv}"
pip_install ".[test]"
run_tests -n 2 --dist worksteal "$@"
