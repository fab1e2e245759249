"""Data-parallel training under `msrun`. With one process, all of this does nothing."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from io import BytesIO
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import ZipFile

import numpy as np
from mindspore import Parameter, Tensor, communication, get_context, nn, ops

from fairtell.errors import FairtellError

BACKENDS = {"CPU": "mccl", "GPU": "nccl", "Ascend": "hccl"}
PIECE_BYTES = 2**20  # one size, so that one graph sends everything


class _WorkerSum(nn.Cell):
    """An AllReduce of one number, made of AllGather: a GPU graph compiles with only one real AllReduce."""

    def __init__(self) -> None:
        super().__init__()
        self.gather = ops.AllGather()

    def construct(self, value: Tensor) -> Tensor:
        return self.gather(value.reshape(1)).sum()

    def bprop(self, value: Tensor, total: Tensor, slope: Tensor) -> tuple[Tensor]:
        return (self.gather(slope.reshape(1)).sum(),)


class BatchSum(nn.Cell):
    """Sums over the batch on all workers. Every reduction of the objective goes through here.

    Each worker then holds the global loss, and the mean of their gradients is its gradient.
    """

    def __init__(self) -> None:
        super().__init__()
        self.across = _WorkerSum() if cluster().size > 1 else None

    def construct(self, values: Tensor) -> Tensor:
        if self.across is not None:
            return self.across(values.sum())
        return values.sum()


class GradientMean(nn.Cell):
    """The mean of the workers' gradients. They travel end to end, in the graph's one AllReduce.

    It uses bare operators, as a loop over a tensor's methods and slices is slower to compile.
    """

    def __init__(self, weights: Sequence[Parameter]) -> None:
        super().__init__()
        self.across, self.share = ops.AllReduce(), 1 / cluster().size
        self.each, self.reshape, self.cut = ops.Map(), ops.Reshape(), ops.StridedSlice()
        edges = tuple((edge,) for edge in accumulate((int(array.size) for array in weights), initial=0))
        self.starts, self.ends, self.shapes = edges[:-1], edges[1:], tuple(array.shape for array in weights)

    def flat(self, gradient: Tensor) -> Tensor:
        return self.reshape(gradient, (-1,))

    def part(self, joined: Tensor, start: tuple[int], end: tuple[int], shape: tuple[int, ...]) -> Tensor:
        return self.reshape(self.cut(joined, start, end, (1,)), shape)

    def construct(self, gradients: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        joined = self.across(ops.cat(self.each(self.flat, gradients))) * self.share
        return self.each(ops.partial(self.part, joined), self.starts, self.ends, self.shapes)


@dataclass(frozen=True)
class Cluster:
    rank: int = 0
    size: int = 1

    @property
    def is_leader(self) -> bool:
        """The one worker that writes files."""
        return self.rank == 0

    def total(self, value: float) -> float:
        """The sum of one number over the workers, who must all call this."""
        if self.size == 1:
            return value
        return float(_summing()(Tensor(np.array([value], dtype=np.float32))).asnumpy()[0])

    def of_leader(self, value: float) -> float:
        """The leader's value, so that rounding never makes two workers decide differently."""
        return self.total(value if self.is_leader else 0.0)

    def leaders_bytes(self, content: bytes) -> bytes:
        """Every backend can sum floats, and a float holds two bytes exactly. The others add zeros."""
        whole, rest = (int(self.of_leader(count)) for count in divmod(len(content), PIECE_BYTES))
        size, pieces = whole * PIECE_BYTES + rest, []
        for start in range(0, size, PIECE_BYTES):
            piece = content[start : start + PIECE_BYTES] if self.is_leader else b""
            pairs = np.frombuffer(piece.ljust(PIECE_BYTES, b"\0"), np.uint16)
            pieces.append(_summing()(Tensor(pairs.astype(np.float32))).asnumpy().astype(np.uint16).tobytes())
        return b"".join(pieces)[:size]

    def leaders_folder(self, folder: Path, names: Iterable[str]) -> Path:
        """Hosts may share no disk, so the others get a temporary copy of these files and subfolders."""
        if self.size == 1:
            return folder
        with ZipFile(packed := BytesIO(), "w", strict_timestamps=False) as archive:
            for name in names if self.is_leader else ():
                for path in filter(Path.is_file, (folder / name, *folder.glob(f"{name}/*"))):
                    archive.write(path, path.relative_to(folder))
        received = self.leaders_bytes(packed.getvalue())
        if self.is_leader:
            return folder
        ZipFile(BytesIO(received)).extractall(copy := Path(_scratch().name))
        return copy

    def check_alike(self, facts: Mapping[str, Any]) -> None:
        """Workers that differ would train on, with no error, to weights that mean nothing."""
        own = {name: repr(value) for name, value in facts.items()}
        leaders = json.loads(self.leaders_bytes(json.dumps(own).encode()))
        if self.total(own != leaders):
            name = next((name for name in leaders if self.total(own.get(name) != leaders[name])), "settings")
            raise FairtellError(f"the hosts differ in {name}. Give each the same flags, files and fairtell")


class _Sum(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.across = ops.AllReduce()

    def construct(self, value: Tensor) -> Tensor:
        return self.across(value)


_summing = cache(_Sum)
_scratch = cache(TemporaryDirectory)  # lasts as long as the process


@cache
def cluster() -> Cluster:
    """Join the other workers, if `msrun` started this process. Its scheduler never returns from here."""
    if "MS_ROLE" not in os.environ:
        return Cluster()
    communication.init(BACKENDS[get_context("device_target")])
    return Cluster(communication.get_rank(), communication.get_group_size())
