"""Private writes that either finish or leave the old file, and reads that name what is wrong."""

import base64
import hashlib
import io
import json
import os
import platform
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from fairtell.errors import FairtellError

STAGING_PREFIX = ".partial-"
# Nearly all that fairtell writes holds reviews or ids.
PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700

Stamps = dict[Path, tuple[int, ...] | None]


def make_folder(folder: Path) -> None:
    """A new one is private, and one that exists stays as it is."""
    folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)


def put_in_place(new: Path, path: Path) -> None:
    """Move `new` to `path`, with the mode, group and owner of the file that it replaces, or else private."""
    _give_rights(new, path if path.is_file() else _stand_in(path))
    os.replace(new, path)
    _stand_in(path).unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a file. If it was shared, an empty hidden one keeps its rights for the next of its name."""
    if path.is_file() and (path.stat().st_mode & 0o777 != PRIVATE_FILE or path.stat().st_uid != os.geteuid()):
        _stand_in(path).touch(PRIVATE_FILE)
        _give_rights(_stand_in(path), path)
    path.unlink(missing_ok=True)


def _stand_in(path: Path) -> Path:
    return path.with_name(f".was-{zlib.crc32(os.fsencode(path.name)):x}")


def _give_rights(new: Path, like: Path) -> None:
    mode = PRIVATE_FILE
    if like.is_file():
        old = like.stat()
        if hasattr(os, "chown"):
            with suppress(OSError):  # only members may choose a group, and only root an owner
                os.chown(new, -1, old.st_gid)
                os.chown(new, old.st_uid, -1)
        # What one group was allowed does not pass to another.
        mode = old.st_mode & (0o777 if new.stat().st_gid == old.st_gid else 0o707)
    with suppress(PermissionError):  # some disks have no modes
        new.chmod(mode)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path with the same name; it replaces `path` only if the block finishes."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise FairtellError(f"cannot write {path}: a file would replace this device or pipe. Name a file")
    staging = None
    try:
        make_folder(path.parent)
        _sweep(path.parent)
        staging = tempfile.mkdtemp(prefix=f"{_staging_here()}{os.getpid()}-", dir=path.parent)
        scratch = Path(staging) / path.name
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        put_in_place(scratch, path)
    except OSError as error:
        raise FairtellError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if staging:
            shutil.rmtree(staging, ignore_errors=True)


def _staging_here() -> str:
    """It names this machine, as a folder may be on a shared disk."""
    return f"{STAGING_PREFIX}{zlib.crc32(os.fsencode(platform.node())):x}-"


def _sweep(folder: Path) -> None:
    """Remove what killed processes of this machine left half-written."""
    import psutil

    for staging in folder.glob(f"{_staging_here()}*"):
        owner = staging.name.split("-")[2]
        if owner.isdecimal() and not psutil.pid_exists(int(owner)):
            shutil.rmtree(staging, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_json(path: Path, content: Any, indent: int | None = 2) -> None:
    write_text(path, json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n")


def write_json_lines(path: Path, records: Iterable[Any]) -> None:
    write_text(path, "".join(json.dumps(record) + "\n" for record in records))


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise FairtellError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise FairtellError(f"{path} is damaged: it is not valid JSON ({error})") from error


def packed_arrays(arrays: dict[str, Any]) -> str:
    """NumPy arrays as compressed text, to stand in a JSON file."""
    import numpy as np

    np.savez_compressed(packed := io.BytesIO(), **arrays)
    return base64.b64encode(packed.getvalue()).decode()


def unpacked_arrays(text: str) -> dict[str, Any]:
    import numpy as np

    try:
        return dict(np.load(io.BytesIO(base64.b64decode(text))))
    except (zipfile.BadZipFile, EOFError, zlib.error) as error:
        raise ValueError(f"its arrays cannot be read: {error}") from error


def check_version(content: Any, path: Path, newest: int) -> None:
    """Refuse stored content that has no `format_version`, or one from a later release."""
    version = content.get("format_version") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise FairtellError(f"{path} was not written by fairtell: it has no format version")
    if version > newest:
        raise FairtellError(
            f"{path} has format version {version}; this fairtell reads up to {newest}. Upgrade it"
        )


def stamps_of(paths: Iterable[Path]) -> Stamps:
    """They change when a file is written or replaced, or a link to it is moved."""
    stamps: Stamps = dict.fromkeys(paths)
    for path in stamps:
        with suppress(OSError):
            found = path.stat()
            stamps[path] = found.st_ino, found.st_size, found.st_mtime_ns
    return stamps


def sha256(path: Path) -> str:
    digest = hashlib.sha256()
    try:
        with path.open("rb") as stream:
            while chunk := stream.read(1 << 20):
                digest.update(chunk)
    except OSError as error:
        raise FairtellError(f"cannot read {path}: {error.strerror}") from error
    return digest.hexdigest()


@cache
def code_digest() -> str:
    """Of fairtell's code and the reader's weights. It follows every change, as no version number does."""
    package = Path(__file__).parent
    parts = sorted([*package.rglob("*.py"), *package.rglob("*.npz")])
    return hashlib.sha256("".join(map(sha256, parts)).encode()).hexdigest()
