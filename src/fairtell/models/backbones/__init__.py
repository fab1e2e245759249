"""The models, by their --model name."""

from collections.abc import Callable

from fairtell.models.backbones.att2seq import Att2Seq
from fairtell.models.backbones.base import Backbone, Blueprint, IdModel
from fairtell.models.backbones.nete import Nete
from fairtell.models.backbones.nrt import Nrt
from fairtell.models.backbones.peter import Peter
from fairtell.models.layers import Rng
from fairtell.models.raters import MatrixFactorisation, SvdPlusPlus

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
