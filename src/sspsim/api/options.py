"""The keywords that `run`, `compare`, `sweep` and `crash` all take."""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from sspsim.execution.jobs import JobOptions
from sspsim.paths import PathOrName

P = ParamSpec("P")
T = TypeVar("T")


class RunOptions(JobOptions, total=False):
    out: PathOrName | None
    progress: bool


# The others default to None.
_DEFAULTS = {"arguments": (), "persistent_malloc": False, "progress": False}
_KEYWORDS = [
    inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=_DEFAULTS.get(name), annotation=annotation
    )
    for name, annotation in RunOptions.__annotations__.items()
]


def takes_run_options(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that ends with `**options: Unpack[RunOptions]`.

    Python itself would accept any keyword there. With this, `help` lists each of the options,
    and an unknown keyword raises TypeError.
    """
    declared = inspect.signature(function)
    *own, _ = declared.parameters.values()
    signature = declared.replace(parameters=[*own, *_KEYWORDS])

    @functools.wraps(function)
    def checked(*args: P.args, **keywords: P.kwargs) -> T:
        for name in keywords:
            if name not in signature.parameters:
                raise TypeError(
                    f"{function.__name__}() got an unexpected keyword argument {name!r}"
                )
        return function(*args, **keywords)

    vars(checked)["__signature__"] = signature
    return checked
