#!/bin/sh
# Build fastrbf into a virtual environment, and run the quick start.
. "$(dirname "$0")/common.sh"

enter "${VENV:-.venv}"
pip_install .
python examples/quickstart.py
