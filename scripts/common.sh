# Sourced by the other scripts. PYTHON chooses the interpreter that environments are made from.
set -eu
cd "$(dirname "$0")/.."

# Keeps the unbuilt checkout off sys.path, in child processes too.
export PYTHONSAFEPATH=1
unset PYTHONPATH

# enter FOLDER [venv options]: make a virtual environment, and put it first on PATH.
enter() {
    "${PYTHON:-python3}" -m venv "$@"
    PATH="$(cd "$1" && pwd)/bin:$PATH"
}

pip_install() {
    echo "Installing $*"
    python -m pip install --quiet "$@"
}

run_tests() {
    python -c "import fastrbf; print(fastrbf.__file__, fastrbf.build_info())"
    python -m pytest "$@"
}
