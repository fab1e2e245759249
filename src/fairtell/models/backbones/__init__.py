"""The models, by their --model name."""

from collections.abc import Callable

from fairtell.models.backbones.att2seq import Att2Seq
from fairtell.models.backbones.base import Backbone, Blueprint, IdModel
from fairtell.models.backbones.nete import Nete
from fairtell.models.backbones.nrt import Nrt
from fairtell.models.backbones.peter import Peter
from fairtell.models.backbones.plug_in import plugged_in
from fairtell.models.backbones.recurrent import Recurrent
from fairtell.models.layers import Rng
from fairtell.models.raters import MatrixFactorisation, SvdPlusPlus

__all__ = ["BACKBONES", "RATING_MODELS", "Backbone", "Recurrent", "backbone_class"]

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


def backbone_class(name: str) -> Callable[[Blueprint, Rng], Backbone]:
    return BACKBONES.get(name) or plugged_in(name)
