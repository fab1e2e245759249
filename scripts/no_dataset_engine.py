"""The Dockerfile puts this in the place of `mindspore._c_dataengine`, which is 80 MB with its media codecs.

Importing MindSpore looks up names in that engine, but a bundle never runs it. So any name can be looked up,
and any use is refused.
"""

from typing import Any

from fairtell.errors import FairtellError


class _Name(type):
    def __getattr__(cls, name: str) -> "_Name":
        if name.startswith("_"):
            raise AttributeError(name)
        return _Name(name, (), {})

    def __call__(cls, *arguments: Any, **keywords: Any) -> "_Name":
        if cls.__name__ == "config_manager":  # the one call that the import makes
            return cls
        raise FairtellError(
            "this image lacks mindspore.dataset, and only serves what `fairtell export` writes"
        )


__getattr__ = _Name("engine", (), {}).__getattr__
