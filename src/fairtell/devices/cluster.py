"""Data-parallel training under `msrun`. With one process, all of this does nothing."""

import os
from dataclasses import dataclass
from functools import cache

import numpy as np
from mindspore import Tensor, communication, get_context, nn, ops

BACKENDS = {"CPU": "mccl", "GPU": "nccl", "Ascend": "hccl"}


class BatchSum(nn.Cell):
    """Sums over the batch on all workers. Every reduction of the objective goes through here.

    Each worker then holds the global loss, and the mean of their gradients is its gradient.
    """

    def __init__(self) -> None:
        super().__init__()
        self.shared = cluster().size > 1
        if self.shared:
            self.across = ops.AllReduce()

    def construct(self, values: Tensor) -> Tensor:
        if self.shared:
            return self.across(values.sum().reshape(1)).reshape(())
        return values.sum()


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
        return float(_summing()(Tensor(np.array([value], dtype=np.float32))).asnumpy())

    def of_leader(self, value: float) -> float:
        """The leader's value, so that rounding never makes two workers decide differently."""
        return self.total(value if self.is_leader else 0.0)


@cache
def _summing() -> BatchSum:
    return BatchSum()


@cache
def cluster() -> Cluster:
    """Join the other workers, if `msrun` started this process. Its scheduler never returns from here."""
    if "MS_ROLE" not in os.environ:
        return Cluster()
    communication.init(BACKENDS[get_context("device_target")])
    return Cluster(communication.get_rank(), communication.get_group_size())
