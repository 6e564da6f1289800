"""Converts between flat dotted names and nested tables."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any


def flatten(tree: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Pairs, not a dict, so that the caller sees a name that occurs twice."""
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def clash(names: Iterable[str]) -> str | None:
    """Why `nest` could not hold all of these names, if it could not."""
    for name, other in pairwise(sorted(names, key=lambda name: name.split("."))):
        if f"{other}.".startswith(f"{name}."):
            return f"the name {name} clashes with {other}"
    return None


def nest(flat: Mapping[str, object]) -> dict[str, Any]:
    """No name may be both a value and a table, as `a` is beside `a.b`."""
    tree: dict[str, Any] = {}
    for name, value in flat.items():
        *tables, leaf = name.split(".")
        node = tree
        for table in tables:
            node = node.setdefault(table, {})
        node[leaf] = value
    return tree
