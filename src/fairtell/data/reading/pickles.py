"""Pickles of plain data. Nothing that a file names is ever imported or called."""

import io
import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fairtell.data.reading import streams
from fairtell.data.reading.names import excerpt
from fairtell.errors import FairtellError


class _NumberType:
    """Stands in for `numpy.dtype`, since ratings taken from an array are pickled as NumPy numbers."""

    def __init__(self, code: str, *_: Any) -> None:
        if not re.fullmatch(r"[biuf][1248]|U\d{1,7}", code):
            raise _NotPlain(f"NumPy type {code}")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


def _number(kind: _NumberType, content: bytes) -> Any:
    value = np.frombuffer(content, kind.dtype, count=1)[0]
    return float(str(value)) if kind.dtype.kind == "f" else value.item()  # a 32-bit 4.1 stays 4.1


_STAND_INS: dict[str, Callable[..., Any]] = {
    "builtins.set": set,
    "builtins.frozenset": frozenset,
    "collections.OrderedDict": dict,
    "_codecs.encode": lambda text, _: text.encode("latin-1"),  # how protocol 2 stores bytes
    "numpy.dtype": _NumberType,
    "numpy.core.multiarray.scalar": _number,
    "numpy._core.multiarray.scalar": _number,
}


class _NotPlain(Exception):
    pass


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_in = _STAND_INS.get(f"{module.replace('__builtin__', 'builtins')}.{name}")
        if stand_in is None:
            raise _NotPlain(f"{module}.{name}")
        return lambda *arguments: stand_in(*arguments)  # a pickle can set attributes on what it is handed


def is_pickle(path: Path) -> bool:
    named = path.name.lower().removesuffix(".gz").endswith((".pickle", ".pkl"))
    return named or bool(re.match(rb"\x80[\x02-\x05]", streams.magic(path)))


def load_records(path: Path, max_gb: float) -> list[dict[Any, Any]]:
    content = io.BytesIO(streams.read_bytes(path, max_gb))
    try:
        records = _PlainUnpickler(content, encoding="utf-8").load()
    except _NotPlain as error:
        raise FairtellError(
            f"{path} holds more than plain data ({excerpt(str(error))}), and loading that could run code; "
            "save the reviews as CSV or JSON"
        ) from error
    except Exception as error:  # the pickle module's documentation sets no bound on what damage raises
        raise FairtellError(
            f"{path} is cut short or is no pickle ({excerpt(str(error))}); copy it again"
        ) from error
    if content.read(1) == b"\x80":
        raise FairtellError(f"{path} holds several pickles in a row; save all reviews as one list")
    if not isinstance(records, list | tuple) or not all(isinstance(record, dict) for record in records):
        raise FairtellError(f"{path} is not a list of dicts, one per review; save it so, or as CSV")
    return list(records)
