"""Reads what a sweep varies: a key or several that move together, and their values and ranges."""

from __future__ import annotations

import itertools
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from sspsim import config, spelling
from sspsim.config import units
from sspsim.config.config_file import Setting
from sspsim.config.units import Value
from sspsim.execution import jobs
from sspsim.native import BadInput

if TYPE_CHECKING:
    from sspsim._engine import ParameterInfo

MOST_POINTS = 50_000
OPTIONS = (*jobs.COUNTS, "host")
SEEDS = ("seed", "sim.seed")
ARGUMENT = "arg."  # arg.NAME fills {NAME} in the guest's arguments and environment

_COUNT: ParameterInfo = {
    "name": "",
    "kind": "count",
    "default": 1000,
    "minimum": 0,
    "maximum": 2**62,
    "choices": [],
    "meaning": "",
}
_BASE_UNITS = {"time": "ps", "cycles": "cycles", "bytes": "B", "frequency": "Hz", "energy": "fJ"}
_RANGE = re.compile(r"(?P<first>[^:]*?)\.\.(?P<last>[^:.][^:]*)(?::(?P<step>.*))?")
_RANGE_HELP = "write FIRST..LAST:STEP, as in 100ns..900ns:200ns, or 16..256:x2 to double"
_TOO_MANY = f"over the limit of {MOST_POINTS:,} points in a sweep; take wider steps"


class Axis(NamedTuple):
    """One dimension of a sweep. Its keys move together: each has a value for every step."""

    values: dict[str, list[Value]]  # by key
    place: str

    @property
    def name(self) -> str:
        return ",".join(self.values)

    @property
    def steps(self) -> list[dict[str, Value]]:
        rows = zip(*self.values.values(), strict=True)
        return [dict(zip(self.values, row, strict=True)) for row in rows]


def known_keys(setting: Setting) -> list[str]:
    """Commas join the keys that move together."""
    typed = setting.key.split(",")
    if len(typed) > 1 and not all(map(str.strip, typed)):
        raise BadInput(f"{setting.place}{setting.key!r} has a comma without a key on each side")
    keys = [_known_key(setting._replace(key=key)) for key in typed]
    others = [key for key in keys if key not in SEEDS and not key.startswith(ARGUMENT)]
    if others and not set(keys).isdisjoint(SEEDS):
        raise BadInput(
            f"{setting.place}the seed cannot move with {others[0]}, "
            "as a report averages over seeds; vary each by itself"
        )
    return keys


def _known_key(setting: Setting) -> str:
    key = setting.key.strip().lower().removeprefix("--")
    if key in OPTIONS or re.fullmatch(rf"{re.escape(ARGUMENT)}\w[\w-]*", key, re.ASCII):
        return key
    if key.removesuffix("s") == "design":
        raise BadInput(f"{setting.place}designs are not varied by key; list them in --designs")
    if key.removesuffix("s") in ("target", "workload"):
        raise BadInput(f"{setting.place}targets are not varied by key; name each after 'sweep'")
    try:
        known = [*config.parameters(), *OPTIONS]
        return spelling.choose("key", setting.key, known, "sspsim list params")
    except BadInput as error:
        raise BadInput(f"{setting.place}{error}") from None


def read(setting: Setting) -> Axis:
    keys = known_keys(setting)
    with _about(",".join(keys), setting):
        # An iterator can be read only once, and may be endless.
        items = list(itertools.islice(_items(setting.value), MOST_POINTS + 1))
    values = {}
    for key in keys:
        with _about(key, setting):
            values[key] = _values(key, items)
    if len(set(map(len, values.values()))) > 1:
        counts = " and ".join(f"{len(own):,} for {key}" for key, own in values.items())
        raise BadInput(
            f"{setting.place}keys that move together need as many values each, "
            f"but there are {counts}; list the values one by one"
        )
    return Axis(values, setting.place)


@contextmanager
def _about(key: str, setting: Setting) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{setting.place}{key}: {error}") from None


def _values(key: str, items: Iterable[Value]) -> list[Value]:
    expanded = (value for item in items for value in _expand(key, item))
    values = list(itertools.islice(expanded, MOST_POINTS + 1))
    if len(values) > MOST_POINTS:
        raise BadInput(_TOO_MANY)
    if not values:
        raise BadInput("there are no values; list at least one")
    if key in jobs.COUNTS:
        return [count(value) for value in values]
    if key == "host":
        return [spelling.choose("host", str(value), jobs.HOSTS) for value in values]
    return values


def count(value: Value) -> int:
    return units.parse(_COUNT, value, hertz=1)


def _items(values: object) -> Iterator[Value]:
    """Splits a string at its commas. A list's items stay whole, and may have decimal commas."""
    if isinstance(values, str):
        if grouped := re.search(r"(?<![^,\s])[0-9]+,0[0-9]+[^,]*", values):
            raise BadInput(f"{grouped[0]!r} is ambiguous, as commas part values; leave it out")
        if decimal := re.search(r"(?<![^,\s])[0-9]+,[0-9]+\s*[^\W\d]+", values):
            raise BadInput(
                f"{decimal[0]!r} is ambiguous, as commas part values; write a decimal point, "
                "and give each value its unit"
            )
        yield from filter(None, (item.strip() for item in values.split(",")))
    elif isinstance(values, Iterable) and not isinstance(values, Mapping | bytes):
        for item in values:
            if isinstance(item, Iterable) and not isinstance(item, str):
                raise BadInput(f"expected a flat list, but it holds a {type(item).__name__}")
            yield item if isinstance(item, Value) else str(item)
    else:
        yield values if isinstance(values, Value) else str(values)


def _expand(key: str, item: Value) -> Iterator[Value]:
    text = str(item).strip()
    found = _RANGE.fullmatch(text)
    if key.startswith(ARGUMENT) and not (found and found["first"].isdigit()):
        yield item  # any text, such as ../input
    elif found:
        yield from _range(key, found)
    elif re.search(r"\.\.|:|^[0-9].*(?<![eE])-", text):
        raise BadInput(f"{text!r} is neither a value nor a range; {_RANGE_HELP}")
    else:
        yield item


def _range(key: str, found: re.Match[str]) -> Iterator[Value]:
    """From the first value up to the last, which is included if a step lands on it."""
    number, unit = _scale(key, found)
    first, last = number(found["first"]), number(found["last"])
    step = (found["step"] or "").strip()
    if step[:1] in ("x", "X", "*"):
        factor, increase = units.multiple(f"{step[1:]}x") or Fraction(0), Fraction(0)
    elif step or unit in ("", "x"):
        factor, increase = Fraction(1), number(step or f"1{unit}")
    else:
        raise BadInput(f"{found[0]!r} needs a step; {_RANGE_HELP}")
    if first > last or first < 0 or first * factor + increase <= first:
        raise BadInput(
            f"{found[0]!r} does not rise from its first value to its last; {_RANGE_HELP}"
        )
    steps = (
        (last - first) / increase if increase else math.log(last / first) / math.log1p(factor - 1)
    )
    if steps > MOST_POINTS:
        raise BadInput(_TOO_MANY)
    value = first
    while value <= last:
        whole = value.denominator == 1
        decimal = value.numerator if whole else Decimal(value.numerator) / value.denominator
        yield f"{decimal}{unit}"
        # Exact powers of a factor near 1 would grow to millions of digits.
        value = (value * factor + increase).limit_denominator(10**18)


def _scale(key: str, found: re.Match[str]) -> tuple[Callable[[str], Fraction], str]:
    """How to read the numbers of a range, and the unit that they are then in."""
    if config.takes_multiples(key) and units.multiple(found["first"]) is not None:

        def times(text: str) -> Fraction:
            if (number := units.multiple(text)) is None:
                raise BadInput(f"{found[0]!r} mixes multiples and times; write it like 1x..9x:2x")
            return number

        return times, "x"
    parameter = config.parameters().get(key, _COUNT)
    if key == "host" or parameter["kind"] in ("choice", "flag"):
        raise BadInput(f"{found[0]!r} is a range, but this key has only choices; list them")
    if parameter["kind"] == "share" and units.percentage(found["first"]) is not None:

        def percent(text: str) -> Fraction:
            if (number := units.percentage(text)) is None:
                raise BadInput(f"{found[0]!r} mixes units; write it like 50%..100%:10%")
            return number

        return percent, "%"
    if parameter["kind"] == "share":
        parameter = units.as_size(parameter)
    if parameter["kind"] in ("time", "cycles"):
        # A range stays in its own kind of unit, which each point converts by its own clock.
        parameter = parameter.copy()
        parameter["kind"] = "cycles" if "cycle" in found["first"].lower() else "time"

    def number(text: str) -> Fraction:
        exact, other = (units.quantity(parameter, text.strip(), clock) for clock in (1, 2))
        if exact != other:
            raise BadInput(f"{found[0]!r} mixes cycles and time; use one of them")
        return exact

    return number, _BASE_UNITS.get(parameter["kind"], "")
