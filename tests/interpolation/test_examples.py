"""The examples that the manual's pictures come from."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest


@pytest.mark.parametrize(
    ("name", "output"), [("terrain", "error: 27 m"), ("warp", "0.000 pixels\nfolded pixels: 0")]
)
def test_example(name, output, capsys, tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / f"{name}.py"))
    plt.close("all")
    assert output in capsys.readouterr().out
    assert (tmp_path / f"{name}.png").exists()
