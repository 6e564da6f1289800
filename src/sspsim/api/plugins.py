"""`sspsim.load_plugin`."""

import os

from sspsim import config
from sspsim.build import plugins
from sspsim.config import dotted
from sspsim.hosts import stats
from sspsim.native import BadInput


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Add the designs of a C++ file, of a folder of them, or of a library built by this function.

    They last as long as this process, so an edited design needs a new one.
    """
    plugins.load(path)
    for names in ([stat["name"] for stat in stats.declared()], list(config.parameters())):
        if clash := dotted.clash(names):
            raise BadInput(f"cannot load the plug-in {path}: {clash}; rename one of them")
