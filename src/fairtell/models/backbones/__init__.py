"""The models, by their --model name. A researcher's own is `module:Class` or `file.py:Class`."""

import hashlib
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from fairtell.errors import FairtellError
from fairtell.models.backbones.base import Backbone, Blueprint, IdModel
from fairtell.models.backbones.nete import Nete
from fairtell.models.backbones.peter import Peter
from fairtell.models.backbones.recurrent import Att2Seq, Nrt, Recurrent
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
    if name in BACKBONES:
        return BACKBONES[name]
    source, _, class_name = name.rpartition(":")
    if os.getcwd() not in sys.path:  # as under `python -m`, but behind what is installed
        sys.path.append(os.getcwd())
    try:
        module = _from_file(Path(source)) if source.endswith(".py") else import_module(source)
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        raise FairtellError(
            f"--model {name}: loading {source} raised {cause}. "
            "Name a module that imports from this folder or PYTHONPATH, or a .py file"
        ) from error
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, Backbone)):
        raise FairtellError(
            f"--model {name}: {source} has no subclass of fairtell.Backbone called {class_name}"
        )
    return found


def _from_file(path: Path) -> ModuleType:
    """Named after its content, so that a notebook gets the edited file and no installed module is hidden."""
    name = f"backbone_{hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
    if name in sys.modules and sys.modules[name].__file__ == str(path.resolve()):
        return sys.modules[name]
    spec = spec_from_file_location(name, path.resolve())
    assert spec and spec.loader
    module = sys.modules[name] = module_from_spec(spec)  # the graph compiler finds a class's source there
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module
