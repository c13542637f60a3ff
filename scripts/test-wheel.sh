#!/bin/sh
# Test the wheel in wheelhouse/ with the oldest or the newest dependencies, on the Python that
# PYTHON names. Arguments after the first go to pytest.
. "$(dirname "$0")/common.sh"

age=${1:-}
case $age in
    oldest)
        pins=$(sed -n '/^dependencies/,/^]/s/ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml)
        ;;
    newest) pins= ;;
    *) echo "usage: $0 oldest|newest [pytest arguments]" >&2; exit 2 ;;
esac
shift

enter ".venv-$age" --clear
tag=$(python -c "import sys; print('cp%d%d' % sys.version_info[:2])")
pip_install --only-binary :all: "$(ls wheelhouse/*-"$tag"-*.whl)[test]" $pins
python --version
python -m pip list | grep -E '^(numpy|scipy|scikit-learn|threadpoolctl|tqdm) '
run_tests "$@"
