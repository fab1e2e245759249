"""From a file on disk to text: compression, encodings and line ends."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any

from fairtell.data.reading import limits
from fairtell.errors import FairtellError

BLOCK_BYTES = 1 << 20
ZIP_MAGIC = b"PK\x03\x04"
# UTF-32 comes first: its little-endian mark begins with UTF-16's.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# What "surrogateescape" makes of a byte that is not UTF-8, and that byte's meaning in Windows-1252.
_WINDOWS_1252 = {0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)}
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def unreadable(path: Path, error: OSError) -> FairtellError:
    return FairtellError(f"cannot read {path}: {error.strerror or error}; check the path")


def magic(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(10)
    except OSError as error:
        raise unreadable(path, error) from error


def byte_blocks(path: Path, max_gb: float) -> Iterator[bytes]:
    """The file's content, unpacked if its first bytes say that it is compressed."""
    try:
        with ExitStack() as stack:
            stream = stack.enter_context(_unpacked(path, stack))
            stored, unpacked = path.stat().st_size, 0
            limits.check_size(path, stored, stored, max_gb)
            while block := stream.read(BLOCK_BYTES):
                unpacked += len(block)
                limits.check_size(path, unpacked, stored, max_gb)
                yield block
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        if isinstance(error, OSError) and error.errno:
            raise unreadable(path, error) from error
        raise FairtellError(f"{path} is cut short or damaged ({error}); download or copy it again") from error


def _unpacked(path: Path, stack: ExitStack) -> Any:
    start = magic(path)
    if start.startswith(b"\x1f\x8b"):
        return gzip.open(path)
    if re.match(rb"BZh\d1AY&SY", start):
        return bz2.open(path)
    if start.startswith(b"\xfd7zXZ"):
        return lzma.open(path)
    if not start.startswith(ZIP_MAGIC):
        return path.open("rb")
    archive = stack.enter_context(zipfile.ZipFile(path))
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
    if len(names) != 1:
        raise FairtellError(f"{path} is an archive of {len(names)} files; unpack it and name the one to read")
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # a password, or a method that Python lacks
        raise FairtellError(f"{path} is encrypted or packed in a rare way; unpack it first") from error


def text_blocks(path: Path, encoding: str, max_gb: float, notes: list[str]) -> Iterator[str]:
    """The file's text, with every kind of line end turned into a line feed."""
    blocks = byte_blocks(path, max_gb)
    head = next(blocks, b"")
    codec = encoding or _detect_encoding(path, head)
    try:
        "".encode(codec)  # also refuses codecs that are not about text, such as "hex"
    except (LookupError, UnicodeError) as error:
        raise FairtellError(f"--encoding {codec} is unknown; try utf-8, utf-16 or cp1252") from error
    guessed = not encoding and codec in ("utf-8", "ascii")
    decoder = codecs.getincrementaldecoder(codec)("surrogateescape" if guessed else "strict")
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    note = f"{path.name} is not UTF-8 and was read as Windows-1252; if letters look wrong, set --encoding"
    for block in chain([head], blocks, [b""]):
        try:
            text = line_ends.decode(decoder.decode(block, not block), not block)
        except UnicodeError as error:
            raise FairtellError(
                f"{path} is cut short or is not {codec} text; set the right --encoding, or save it as UTF-8"
            ) from error
        if guessed and not text.isascii() and _STRAY_BYTE.search(text):
            text = text.translate(_WINDOWS_1252)
            if note not in notes:
                notes.append(note)
        # Files joined with `cat` have byte-order marks in the middle too. Ctrl-Z ends old DOS files.
        yield text.replace("\ufeff", "").replace("\0", "").replace("\x1a", "")


def _detect_encoding(path: Path, head: bytes) -> str:
    """A codec's name. With "utf-8" and "ascii", other bytes are later taken as Windows-1252."""
    for mark, codec in _MARKS.items():
        if head.startswith(mark):
            return codec
    start = head[:4096]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    if len(re.findall(rb"[\x00-\x08\x0e-\x19]", start)) > max(2, len(start) / 50):
        raise FairtellError(f"{path} is not a text file; save it as CSV, JSON lines, Parquet or .xlsx")
    text = head.decode("utf-8", "surrogateescape")
    stray = len(_STRAY_BYTE.findall(text))
    sound = len(text) - len(text.encode("ascii", "ignore")) - stray
    # A few pairs of Windows-1252 letters are valid UTF-8 by accident, so the majority decides.
    return "ascii" if stray > max(sound, 3) and not head.startswith(codecs.BOM_UTF8) else "utf-8"


def split_lines(path: Path, blocks: Iterable[str]) -> Iterator[str]:
    """Lines without their ends. Unlike `str.splitlines`, form feeds and U+2028 stay inside a line."""
    pending: list[str] = []
    count = 0
    for block in blocks:
        first, *others = block.split("\n")
        pending.append(first)
        if sum(map(len, pending)) > limits.MAX_RECORD_CHARS:
            raise FairtellError(
                f"{path}, line {count + 1}: longer than {limits.MAX_RECORD_CHARS:,} characters; "
                "write one review per line"
            )
        if others:
            count += len(others)
            yield "".join(pending)
            pending = [others.pop()]
            yield from others
    if last := "".join(pending):
        yield last


def read_lines(path: Path) -> list[str]:
    """The lines of a text file in any usual encoding, without line ends. Blank lines are kept."""
    return list(split_lines(path, text_blocks(path, "", limits.DEFAULT_INPUT_GB, [])))
