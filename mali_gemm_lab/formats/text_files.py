"""Read and write whole text files, with errors that say what to do."""

import gzip
import mimetypes
import os
import uuid
import zlib
from pathlib import Path

from mali_gemm_lab.core.paths import PathLike, as_path

_NEVER_TEXT = ("image/", "audio/", "video/", "application/pdf", "application/zip")


def read_text(path: PathLike, limit_mib: int = 16) -> str:
    """UTF-8 text with its line ends untouched. The limit applies after unpacking a `.gz`."""
    path = as_path(path)
    limit = limit_mib * 2**20
    try:
        with gzip.open(path) if _is_gzip(path) else path.open("rb") as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise ValueError(f"{path} is larger than the limit of {limit_mib} MiB: split it")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        if (kind := mimetypes.guess_type(path.name)[0] or "").startswith(_NEVER_TEXT):
            raise ValueError(f"{path} is not text but {kind}: choose another file") from None
        raise ValueError(f"{path} is not UTF-8 text: save it as 'CSV UTF-8'") from None
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"cannot read {path}: {_cause(error)}") from None


def write_text(path: PathLike, text: str) -> None:
    """Replace the file in one step, so that a failure leaves the old one whole."""
    path, data = as_path(path), text.encode("utf-8")
    if _is_gzip(path):
        data = gzip.compress(data, compresslevel=6, mtime=0)
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or /dev/stdout must not be renamed over
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise ValueError(f"cannot write {path}: {_cause(error)}; choose another place") from None


def _replace(path: Path, data: bytes) -> None:
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _cause(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
