"""The manual's code runs, its links lead somewhere, and public names are documented."""

import doctest
import inspect
import re
from pathlib import Path

import matplotlib
import pytest

import fastrbf
from fastrbf._kernels import density, dropins

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_runs_and_links_resolve(page, tmp_path, monkeypatch):
    if page.name == "torch.md":
        pytest.importorskip("torch")
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(compile(block, str(page), "exec"), namespace)
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for target, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if section:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert section in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ]


@pytest.mark.parametrize("module", [density, dropins])
def test_docstring_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


@pytest.mark.parametrize("module", ["", "dask", "matlab", "plot", "torch"])
def test_public_names_document_their_parameters(module):
    if module == "torch":
        pytest.importorskip("torch")
    home = getattr(fastrbf, module) if module else fastrbf
    for name in home.__all__:
        public = getattr(home, name)
        described = set(re.findall(r"\w+", inspect.getdoc(public)))
        assert set(inspect.signature(public).parameters) - {"n_outputs"} <= described, name
