"""From a file on disk to text."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import chardet

from fairtell.data.reading import limits
from fairtell.errors import FairtellError

BLOCK = 1 << 20
ZIP_MAGIC = b"PK\x03\x04"
_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ": lzma}
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def unreadable(path: Path, error: OSError) -> FairtellError:
    return FairtellError(f"cannot read {path}: {error.strerror or error}; check the path")


def magic(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(10)
    except OSError as error:
        raise unreadable(path, error) from error


def read_bytes(path: Path, max_gb: float) -> bytes:
    """The file's content, unpacked if it is compressed."""
    content = io.BytesIO()
    try:
        with path.open("rb") as stored, _unpacked(path, stored) as stream:
            size = path.stat().st_size
            limits.check_size(path, size, size, max_gb)
            while content.write(stream.read(BLOCK)):
                limits.check_size(path, content.tell(), stored.tell(), max_gb)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.errno:
            raise unreadable(path, error) from error
        raise FairtellError(f"{path} is cut short or damaged ({error}); download or copy it again") from error
    return content.getvalue()


def _unpacked(path: Path, stored: IO[bytes]) -> IO[bytes]:
    start = magic(path)
    if not start.startswith(ZIP_MAGIC):
        return next((kind.open(stored) for mark, kind in _PACKINGS.items() if re.match(mark, start)), stored)
    archive = zipfile.ZipFile(stored)
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
    if len(names) != 1:
        raise FairtellError(f"{path} is an archive of {len(names)} files; unpack it and name the one to read")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise FairtellError(f"{path} is encrypted or packed in a rare way; unpack it first") from error


@dataclass
class Text:
    """A file's text, decoded as it is walked: one emoji would make a single string four times the file."""

    path: Path
    content: bytes
    encoding: str
    errors: str

    def pieces(self, size: int) -> Iterator[str]:
        """Its lines, each ended by a line feed. One of more than `size` characters comes in pieces."""
        try:
            stream = io.TextIOWrapper(io.BytesIO(self.content), self.encoding, self.errors)
            while piece := stream.readline(size):
                # Files joined with `cat` have byte-order marks in the middle. Ctrl-Z ends old DOS files.
                yield piece.replace("\ufeff", "").replace("\0", "").replace("\x1a", "")
        except LookupError as error:
            raise FairtellError(
                f"--encoding {self.encoding} is unknown; try utf-8, utf-16 or cp1252"
            ) from error
        except UnicodeError as error:
            raise FairtellError(
                f"{self.path} is cut short, or is not a text file in {self.encoding}. "
                "Set the right --encoding, or save it as CSV, JSON lines, Parquet or .xlsx"
            ) from error

    def __iter__(self) -> Iterator[str]:
        for number, line in enumerate(self.pieces(limits.MAX_RECORD_CHARS + 1000), 1):
            if len(line) > limits.MAX_RECORD_CHARS + 1:
                raise limits.record_too_long(f"{self.path}, line {number}")
            yield line


def open_text(path: Path, encoding: str = "", max_gb: float = limits.DEFAULT_INPUT_GB) -> Text:
    content = read_bytes(path, max_gb)
    # chardet takes a short text with a few control characters for binary, and names no encoding.
    name = (
        encoding
        or chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    return Text(path, content, name or "utf-8", "replace" if name and not encoding else "strict")


def read_lines(path: Path) -> list[str]:
    """The lines of a text file, without line ends. Blank lines are kept."""
    return [line.removesuffix("\n") for line in open_text(path) if line]
