#!/bin/sh
# Build the sdist into dist/, and from it a manylinux wheel into wheelhouse/.
. "$(dirname "$0")/common.sh"

enter .venv-release
pip_install build auditwheel patchelf
rm -rf dist wheelhouse
python -m build
auditwheel repair dist/*.whl
