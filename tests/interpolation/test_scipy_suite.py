"""SciPy's own tests of its class, from the installed SciPy, run on ours."""

import re


def test_scipys_tests_pass(run_python):
    done = run_python("""
        import sys
        import pytest
        import scipy.interpolate
        import fastrbf

        class Swap:
            def pytest_collection_modifyitems(self, items):
                for item in items:
                    item.module.RBFInterpolator = fastrbf.RBFInterpolator
                # Any test that still reached SciPy's class would fail.
                del scipy.interpolate.RBFInterpolator.__init__

        module = "scipy.interpolate.tests.test_rbfinterp"
        # test_chunking patches a private method, and the other checks SciPy's own kernels.
        chosen = "not test_chunking and not test_conditionally_positive_definite"
        options = ["-q", "-p", "no:cacheprovider", "-W", "error::RuntimeWarning", "-k", chosen]
        sys.exit(pytest.main([*options, "--pyargs", module], plugins=[Swap()]))
    """, check=False)  # fmt: skip
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 150
