"""Data-parallel training under `msrun`. With one process, all of this does nothing."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate

import numpy as np
from mindspore import Parameter, Tensor, communication, get_context, nn, ops

BACKENDS = {"CPU": "mccl", "GPU": "nccl", "Ascend": "hccl"}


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
    """The mean of the workers' gradients. They travel end to end, in the graph's one AllReduce."""

    def __init__(self, weights: Sequence[Parameter]) -> None:
        super().__init__()
        self.across, self.share = ops.AllReduce(), 1 / cluster().size
        ends = accumulate(int(array.size) for array in weights)
        self.places = tuple((end - w.size, end, w.shape) for w, end in zip(weights, ends, strict=True))

    def construct(self, gradients: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        joined = self.across(ops.cat([gradient.reshape(-1) for gradient in gradients])) * self.share
        means: tuple[Tensor, ...] = ()
        for start, end, shape in self.places:
            means += (joined[start:end].reshape(shape),)
        return means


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


class _Sum(nn.Cell):
    def __init__(self) -> None:
        super().__init__()
        self.across = ops.AllReduce()

    def construct(self, value: Tensor) -> Tensor:
        return self.across(value)


_summing = cache(_Sum)


@cache
def cluster() -> Cluster:
    """Join the other workers, if `msrun` started this process. Its scheduler never returns from here."""
    if "MS_ROLE" not in os.environ:
        return Cluster()
    communication.init(BACKENDS[get_context("device_target")])
    return Cluster(communication.get_rank(), communication.get_group_size())
