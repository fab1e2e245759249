"""From a file on disk to lines of text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from fairtell.errors import FairtellError

# Bounds far above any real review file, so that a damaged one is refused before memory runs out.
MAX_RECORD_CHARS = 100_000_000  # one line or field
_MAX_EXPANSION = 500  # review text compresses about 4 to 1
_EXPANSION_EXEMPT_BYTES = 200_000_000  # small files may do far better

BLOCK = 1 << 20
ZIP_MAGIC = b"PK\x03\x04"
_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh\d1AY&SY": bz2, rb"\xfd7zXZ": lzma}
# A byte-order mark states the encoding. Excel writes one in "CSV UTF-8" and in "Unicode Text".
_MARKS = {
    "utf-8": (codecs.BOM_UTF8,),
    "utf-32": (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE),
    "utf-16": (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE),
}


def folded(text: str) -> str:
    """In lower case, and without accents."""
    letters = unicodedata.normalize("NFD", text.casefold().replace("’", "'"))
    return letters if letters.isascii() else "".join(one for one in letters if not unicodedata.combining(one))


def excerpt(text: str) -> str:
    """A user's value, fit for a one-line message."""
    short = "".join(letter if letter.isprintable() else " " for letter in text[:40])
    return short + ("..." if len(text) > 40 else "")


def listing(names: Sequence[str], most: int = 25) -> str:
    shown = ", ".join(excerpt(name) for name in names[:most] if name)
    return shown + (", ..." if len(names) > most else "")


def unreadable(path: Path, error: OSError) -> FairtellError:
    return FairtellError(f"cannot read {path}: {error.strerror or error}; check the path")


def check_size(path: Path, unpacked: int, stored: int, max_gb: float) -> None:
    if unpacked > max_gb * 1e9:
        raise FairtellError(
            f"{path} holds more than {max_gb:g} GB of data; raise --max_input_gb, or use a part of the file"
        )
    if unpacked > max(_EXPANSION_EXEMPT_BYTES, _MAX_EXPANSION * stored):
        raise FairtellError(
            f"{path} expands to over {_MAX_EXPANSION} times its size, which reviews never do; "
            "if it is sound, unpack it first"
        )


def magic(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(10)
    except OSError as error:
        raise unreadable(path, error) from error


def read_bytes(path: Path, max_gb: float) -> bytes:
    """The file's content, unpacked if it is compressed."""
    content, start = io.BytesIO(), magic(path)
    try:
        with path.open("rb") as stored, _unpacked(path, stored, start) as stream:
            size = path.stat().st_size
            check_size(path, size, size, max_gb)
            while content.write(stream.read(BLOCK)):
                check_size(path, content.tell(), stored.tell(), max_gb)
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise FairtellError(f"{path} is cut short or damaged ({error}); download or copy it again") from error
    return content.getvalue()


def _unpacked(path: Path, stored: IO[bytes], start: bytes) -> IO[bytes]:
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


class Text:
    """A file's text, decoded as it is walked: one emoji would make a single string four times the file.

    `encoding` is the value of --encoding, or None for a file that the flag does not describe.
    """

    def __init__(self, path: Path, encoding: str | None = None, max_gb: float = 32) -> None:
        self.path, self._content = path, read_bytes(path, max_gb)
        stated = next((name for name, mark in _MARKS.items() if self._content.startswith(mark)), "")
        self._encoding = stated or encoding or "utf-8"
        self._cure = 'correct that line, or save the file as UTF-8 (in Excel, "CSV UTF-8")'
        if encoding is not None and stated:
            self._cure = "its byte-order mark rules out any other --encoding, so correct that line"
        elif encoding is not None:
            self._cure += ", or name its encoding, such as --encoding cp1252 for Excel's plain CSV"

    def pieces(self, size: int) -> Iterator[str]:
        """Its lines, each ended by a line feed. One of more than `size` characters comes in pieces."""
        try:
            stream = io.TextIOWrapper(io.BytesIO(self._content), self._encoding)
            if "\0" in stream.readline(10):  # UTF-16 without its mark would pass for UTF-8
                raise UnicodeError
            stream.seek(0)
            while piece := stream.readline(size):
                # Files joined with `cat` have byte-order marks in the middle. Ctrl-Z ends old DOS files.
                yield piece.replace("\ufeff", "").replace("\0", "").replace("\x1a", "")
        except LookupError as error:
            raise FairtellError(f"--encoding {self._encoding} is unknown; try utf-8 or cp1252") from error
        except UnicodeError as error:
            raise FairtellError(
                f"{self.path}, line {self._undecodable_line()}: not {self._encoding} text; {self._cure}"
            ) from error

    def _undecodable_line(self) -> int:
        """The stream decodes ahead in blocks, so its error does not say where in the file it arose."""
        try:
            self._content.decode(self._encoding)
        except UnicodeError as error:
            before = self._content[: getattr(error, "start", 0)].decode(self._encoding)
            return 1 + len(re.findall(r"\r\n?|\n", before))
        return 1

    def __iter__(self) -> Iterator[str]:
        for number, line in enumerate(self.pieces(MAX_RECORD_CHARS + 1000), 1):
            if len(line) > MAX_RECORD_CHARS + 1:
                fault = f"over {MAX_RECORD_CHARS:,} characters; write one review per line"
                raise FairtellError(f"{self.path}, line {number}: {fault}")
            yield line


def read_lines(path: Path, encoding: str | None = None) -> list[str]:
    """The lines of a text file, without line ends. Blank lines are kept."""
    return [line.removesuffix("\n") for line in Text(path, encoding) if line]
