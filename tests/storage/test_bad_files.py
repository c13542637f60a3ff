import io
import json
import pickle
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import format as npy

import fastrbf

KEPT = Path(__file__).parents[1] / "data" / "models" / "version1"
KINDS = sorted(path.stem for path in KEPT.glob("*.fastrbf"))


class Unpacked:
    """A kept file, to be changed and loaded again."""

    def __init__(self, kind="RBFClassifier"):
        with zipfile.ZipFile(KEPT / f"{kind}.fastrbf") as archive:
            self.members = {name: archive.read(name) for name in archive.namelist()}
        self.document = json.loads(self.members.pop("model.json"))
        self.attributes = self.document["attributes"]

    def change(self, name, function):
        stream = io.BytesIO()
        np.save(stream, function(np.load(io.BytesIO(self.members[name]))))
        self.members[name] = stream.getvalue()
        return self

    def load(self, path, compression=zipfile.ZIP_STORED):
        with zipfile.ZipFile(path, "w", compression) as archive:
            for name, contents in {"model.json": json.dumps(self.document), **self.members}.items():
                archive.writestr(name, contents)
        return fastrbf.load(path)


@pytest.fixture
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("file") / "model"  # a name that no expected message matches


@pytest.mark.parametrize("kind", KINDS)
def test_repacked_files_load_and_name_no_modules(kind, path):
    file = Unpacked(kind)
    assert type(file.load(path, zipfile.ZIP_DEFLATED)).__name__ == kind
    assert "fastrbf." not in json.dumps(file.document)


def test_truncated(path):
    whole = (KEPT / "RBFClassifier.fastrbf").read_bytes()
    for length in [0, 1, *range(4, len(whole), 101), len(whole) - 1]:
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            fastrbf.load(path)


def test_a_flipped_bit_is_refused_or_harmless(path):
    whole = (KEPT / "GRNNRegressor.fastrbf").read_bytes()
    original = pickle.dumps(fastrbf.load(KEPT / "GRNNRegressor.fastrbf"))
    for place in range(0, len(whole), 7):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        path.write_bytes(damaged)
        try:
            assert pickle.dumps(fastrbf.load(path)) == original
        except ValueError as error:
            assert any(word in str(error) for word in ("damaged", "absurd", "inconsistent"))


def test_other_files(path):
    path.write_bytes(pickle.dumps(fastrbf.RBFRegressor()))
    with pytest.raises(ValueError, match="not a fastrbf model"):
        fastrbf.load(path)
    with pytest.raises(ValueError, match="not a fastrbf model"):
        fastrbf.load(KEPT / "expected.npz")


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("format_version", 999, "version 999, newer"),
        ("format_version", "1", "damaged"),
        ("format", "other", "not a fastrbf model"),
        ("estimator", "Pipeline", "not one of fastrbf's estimators"),
        ("estimator", "RBFRegressor", "inconsistent"),
        ("attributes", [], "inconsistent"),
    ],
)
def test_wrong_headings(key, value, message, path):
    file = Unpacked()
    file.document[key] = value
    with pytest.raises(ValueError, match=message):
        file.load(path)


@pytest.mark.parametrize("shape", [(10**6, 10**6), (0, 10**15)])
def test_an_absurd_array_header(shape, path):
    file, header = Unpacked(), io.BytesIO()
    npy.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": shape})
    file.members["weights_.npy"] = header.getvalue()
    with pytest.raises(ValueError, match="absurd size"):
        file.load(path)


def test_absurd_zip_entries(path):
    with pytest.raises(ValueError, match="absurd size"):
        Unpacked().change("weights_.npy", lambda _: np.zeros(10**6)).load(
            path, zipfile.ZIP_DEFLATED
        )
    contents = bytearray((KEPT / "RBFClassifier.fastrbf").read_bytes())
    struct.pack_into("<I", contents, contents.rindex(b"PK\x01\x02") + 24, 2**31)
    path.write_bytes(contents)
    with pytest.raises(ValueError, match="absurd size"):
        fastrbf.load(path)


def test_pickled_arrays_are_not_opened(path):
    with pytest.raises(ValueError, match="dtype object"):
        Unpacked().change("classes_.npy", lambda array: array.astype(object)).load(path)


@pytest.mark.parametrize("kind", KINDS)
def test_every_array_is_checked(kind, path):
    changes = [
        lambda array: np.append(array, array.ravel()[:1]),
        lambda array: np.full(array.shape, np.nan),
        lambda array: np.zeros(array.shape, "U1"),
    ]
    for name in Unpacked(kind).members:
        for change in changes:
            with pytest.raises(ValueError, match="inconsistent"):
                Unpacked(kind).change(name, change).load(path)
        file = Unpacked(kind)
        del file.members[name]
        with pytest.raises(ValueError, match=f"{name}' is missing"):
            file.load(path)


@pytest.mark.parametrize("kind", KINDS)
def test_every_attribute_is_needed_and_checked(kind, path):
    parameters = getattr(fastrbf, kind)().get_params().keys()
    for name in Unpacked(kind).attributes.keys() - {"feature_names_in_"}:
        file = Unpacked(kind)
        for junk in () if name in parameters else ("junk", [[]], {"dict": []}, {"junk": 1}):
            file.attributes[name] = junk
            with pytest.raises(ValueError, match="inconsistent"):
                file.load(path)
        del file.attributes[name]
        if name not in parameters:
            with pytest.raises(ValueError, match="inconsistent"):
                file.load(path)


@pytest.mark.parametrize("name", ["predict", "__class__", "_rules", "extra_"])
def test_unknown_attributes(name, path):
    file = Unpacked()
    file.attributes[name] = 1
    with pytest.raises(ValueError, match=f"no attributes .*{name}"):
        file.load(path)


@pytest.mark.parametrize(
    ("kind", "name", "change", "message"),
    [
        ("RBFClassifier", "beta_", np.zeros_like, "beta_ must be positive"),
        ("RBFClassifier", "classes_", lambda array: array[:2], "weights_ has shape"),
        ("MLPClassifier", "classes_", lambda array: array[:2], "outputs of the classes"),
        ("RBFRegressor", "_adam.square", lambda array: -1 - array, "negative"),
        ("RBFRegressor", "weights_", lambda array: array + 0j, "complex"),
    ],
)
def test_values_that_do_not_fit(kind, name, change, message, path):
    with pytest.raises(ValueError, match=f"inconsistent.*{message}"):
        Unpacked(kind).change(f"{name}.npy", change).load(path)
