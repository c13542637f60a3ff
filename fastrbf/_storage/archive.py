"""The container: a zip of one JSON document and .npy arrays."""

import errno
import json
import math
import os
import re
import secrets
import shutil
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from .._arrays import Array

_DOCUMENT = "model.json"
_FORMAT = "fastrbf"
_MOST_EXPANSION = 20  # we don't compress, but a tool that repacks the file may
_NPY_HEADER = re.compile(
    rb"\x93NUMPY\x01\x00(?P<length>..)\{'descr': '(?P<dtype>[<>|]\w[\w\[\]]{0,30})', "
    rb"'fortran_order': (?P<fortran>True|False), 'shape': \((?P<shape>[\d, ]{0,999})\), \} *\n",
    re.DOTALL,
)
_READING_FAILURES = (
    zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError,
    TypeError, LookupError,
)  # fmt: skip


class _Refusal(ValueError):
    """Its message goes on from the file's name."""


def write_archive(
    path: str | os.PathLike[str], document: dict[str, Any], arrays: dict[str, Array]
) -> None:
    """Write beside `path`, then rename. As with `open`, links are followed and a mode is kept."""
    target = Path(os.path.realpath(path))
    if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
        # Renaming would replace a pipe, a device or a protected file, which `open` never does.
        code = errno.EACCES if target.is_file() else errno.EINVAL
        raise OSError(code, "a model can replace only a writable, regular file", os.fspath(path))
    draft = target.with_name(f".fastrbf-{secrets.token_hex(8)}.tmp")
    text = json.dumps({"format": _FORMAT, **document}, allow_nan=False)
    try:
        with open(draft, "xb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            with zipfile.ZipFile(file, "w") as archive:
                archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
                for name, array in arrays.items():
                    with archive.open(name, "w", force_zip64=array.nbytes > 2**30) as member:
                        npy.write_array(member, array, (1, 0), allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the new name on an empty file
        os.replace(draft, target)
    except BaseException as error:
        draft.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.filename is not None:
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise


def read_archive(
    path: str | os.PathLike[str], newest: int
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The document and the arrays. A ValueError's message goes on from the file's name."""
    with open(os.fspath(path), "rb") as file:
        if not b"PK\x03\x04".startswith(file.read(4)):
            raise _Refusal("is not a fastrbf model, or is damaged: it is not a zip archive")
        try:
            if not zipfile.is_zipfile(file):
                raise _Refusal("is truncated or damaged: the end of the archive is missing")
            return _read_members(file, newest)
        except _Refusal:
            raise
        except _READING_FAILURES as error:
            raise _Refusal(f"is damaged: {error or type(error).__name__}") from None


def _read_members(file: IO[bytes], newest: int) -> tuple[dict[str, Any], dict[str, Array]]:
    size = file.seek(0, os.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        members = {member.filename: member for member in archive.infolist()}
        _check_sizes(list(members.values()), size)
        if _DOCUMENT not in members:
            raise _Refusal(f"is not a fastrbf model, or is damaged: it has no {_DOCUMENT}")
        document = json.loads(_contents(archive, members.pop(_DOCUMENT)))
        _check_version(document, newest)
        return document, {
            name: _array(name, _contents(archive, member)) for name, member in members.items()
        }


def _check_sizes(members: list[zipfile.ZipInfo], size: int) -> None:
    kinds = {member.compress_type for member in members}
    if kinds - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise _Refusal("is damaged: it uses a compression other than deflate")
    claimed = sum(max(member.file_size, member.compress_size) for member in members)
    if claimed > size * (_MOST_EXPANSION if zipfile.ZIP_DEFLATED in kinds else 1):
        raise _Refusal(f"claims an absurd size: {claimed:,} bytes in a file of {size:,}")


def _check_version(document: Any, newest: int) -> None:
    if not isinstance(document, dict) or document.get("format") != _FORMAT:
        raise _Refusal(f"is not a fastrbf model: its {_DOCUMENT} is of another format")
    version = document.get("format_version")
    if type(version) is not int or version < 1:
        raise _Refusal(f"is damaged: its format version is {version!r}")
    if version > newest:
        raise _Refusal(
            f"has format version {version}, newer than the {newest} that this fastrbf reads; "
            "upgrade fastrbf"
        )


def _contents(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    with archive.open(member) as stream:
        return stream.read(member.file_size + 1)  # unbounded, it would inflate past the claim


def _array(name: str, contents: bytes) -> Array:
    """NumPy's own reader would allocate whatever the header claims, and is slow to parse it."""
    header = _NPY_HEADER.match(contents)
    if header is None or int.from_bytes(header["length"], "little") + 10 != header.end():
        raise _Refusal(f"is damaged: {name} is not a .npy file of version 1.0")
    shape = tuple(map(int, header["shape"].replace(b",", b" ").split()))
    dtype = np.dtype(header["dtype"].decode())
    if dtype.kind not in "biufSUMm" or dtype.itemsize == 0:
        raise _Refusal(f"is inconsistent: {name} has dtype {dtype}, which is not plain data")
    claimed, held = math.prod(shape) * dtype.itemsize, len(contents) - header.end()
    if claimed > held or max(shape, default=0) > 2**31 + held:
        raise _Refusal(
            f"is truncated or claims an absurd size: {name} has shape {shape} in {held:,} bytes"
        )
    if claimed < held:
        raise _Refusal(f"is damaged: {name} holds more than its shape {shape}")
    order: Any = "F" if header["fortran"] == b"True" else "C"
    return np.ndarray(shape, dtype, contents, header.end(), order=order).copy("K")
