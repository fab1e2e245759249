"""The models, by their --model name."""

from collections.abc import Callable

from fairtell.backbones.att2seq import Att2Seq
from fairtell.backbones.base import Backbone, Blueprint, IdModel
from fairtell.backbones.nete import Nete
from fairtell.backbones.nrt import Nrt
from fairtell.backbones.peter import Peter
from fairtell.backbones.ratings import MatrixFactorisation, SvdPlusPlus
from fairtell.layers import Rng

BACKBONES: dict[str, Callable[[Blueprint, Rng], Backbone]] = {
    "nete": Nete,
    "peter": Peter,
    "nrt": Nrt,
    "att2seq": Att2Seq,
}
RATING_MODELS: dict[str, Callable[[Blueprint, Rng], IdModel]] = {
    "mf": MatrixFactorisation,
    "svdpp": SvdPlusPlus,
}
