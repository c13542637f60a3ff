#!/bin/sh
# Build the sdist into dist/, and from it a manylinux wheel for PYTHON into wheelhouse/.
. "$(dirname "$0")/common.sh"

enter .venv-release --clear
pip_install build auditwheel patchelf
rm -rf dist
python -m build
auditwheel repair dist/*.whl
