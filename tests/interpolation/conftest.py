import pytest
from threadpoolctl import threadpool_limits

from fastrbf._interpolation import solve


def pytest_collection_modifyitems(items):
    """A miss fails any test of the interpolator that doesn't expect it."""
    for item in items:
        if item.path.parent.name == "interpolation":
            item.add_marker(pytest.mark.filterwarnings("error"))


@pytest.fixture
def iterate(monkeypatch):
    """Solve by iteration at sizes that NumPy can check quickly."""
    monkeypatch.setattr(solve, "SMALL", 100)
    monkeypatch.setattr(solve, "_MOST_DIRECT_POINTS", 100)


@pytest.fixture
def threads():
    return lambda count: threadpool_limits(count, user_api="openmp")
