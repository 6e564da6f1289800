"""Matches a name that a user typed against the names that exist."""

import difflib
from collections.abc import Collection

from sspsim.native import BadInput

_LONGEST_LIST = 8


def choose(what: str, typed: str, known: Collection[str], lister: str | None = None) -> str:
    """The known name that was typed, in any letter case. `lister` is a command that shows all."""
    name = typed.strip().lower()
    if name in known:
        return name
    for each in known:
        if each.lower() == name:
            return each
    raise BadInput(f"unknown {what} {typed!r}; {advice(name, known, lister)}")


def advice(name: str, known: Collection[str], lister: str | None = None) -> str:
    """The nearest name, if one is near, and where to find the rest."""
    if lister and len(known) > _LONGEST_LIST:
        rest = f"see '{lister}'"
    else:
        rest = f"choose from {', '.join(known)}"
    # A key without its section is far from the full key by edit distance.
    nearest = [full for full in known if full.endswith(f".{name}")]
    nearest = nearest or difflib.get_close_matches(name, known, n=1)
    if not nearest:
        return rest
    return f"did you mean {' or '.join(map(repr, nearest))}? Otherwise {rest}"
