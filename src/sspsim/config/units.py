"""Reads and writes a parameter's value with its unit. Arithmetic is exact until the last step."""

from __future__ import annotations

import re
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING

from sspsim import spelling
from sspsim.native import BadInput

if TYPE_CHECKING:
    from sspsim._engine import ParameterInfo

Value = bool | int | float | str

_PICOSECONDS = {"ps": 1, "ns": 10**3, "us": 10**6, "ms": 10**9, "s": 10**12}
_BYTES = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
# A "share" is a size or a percentage. From 4096 up its number is bytes; below, thousandths.
_LEAST_SHARE_BYTES, _WHOLE_SHARE = 4096, 1000
_HERTZ = {"Hz": 1, "kHz": 10**3, "MHz": 10**6, "GHz": 10**9}
_FEMTOJOULES = {"fJ": 1, "pJ": 10**3, "nJ": 10**6}
_ALIASES = {
    "cycle": "cycles",
    "byte": "b",
    "bytes": "b",
    "\N{MICRO SIGN}s": "us",
    "\N{GREEK SMALL LETTER MU}s": "us",
}
_FLAGS = dict.fromkeys(("true", "on", "yes", "1"), 1) | dict.fromkeys(
    ("false", "off", "no", "0"), 0
)
# The digit limits keep a hostile exponent from becoming a huge integer.
_QUANTITY = re.compile(
    r"(?P<number>[+-]?(?:[0-9]{1,30}(?:[.,][0-9]{1,30})?|\.[0-9]{1,30})(?:[eE][+-]?[0-9]{1,2})?)"
    r"\s*(?P<unit>[^\W\d]*)"
)
_TIMES = re.compile(r"(?<=[0-9])\s*[xX\N{MULTIPLICATION SIGN}]$")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


def parse(parameter: ParameterInfo, value: Value, hertz: int) -> int:
    """The value in the parameter's base unit. `hertz` converts between cycles and time."""
    text = str(value).strip()
    if parameter["kind"] == "choice":
        choices = parameter["choices"]
        return choices.index(spelling.choose("choice", text, choices))
    if parameter["kind"] == "flag":
        if text.lower() not in _FLAGS:
            raise BadInput(f"{text!r} is neither true nor false")
        return _FLAGS[text.lower()]

    if parameter["kind"] == "share":
        return _share(parameter, text)

    exact = quantity(parameter, text, hertz)
    if parameter["kind"] in ("count", "bytes") and exact.denominator != 1:
        whole = "a whole number of bytes" if parameter["kind"] == "bytes" else "a whole number"
        raise BadInput(f"{text!r} is not {whole}")
    if exact < 0 or not parameter["minimum"] <= round(exact) <= parameter["maximum"]:
        raise BadInput(f"{text!r} is out of range; use {allowed(parameter)}")
    return round(exact)


def as_size(share: ParameterInfo) -> ParameterInfo:
    """A share parameter as a plain size, for parsing a value that is given in bytes."""
    least = max(share["minimum"], _LEAST_SHARE_BYTES)
    size = share.copy()
    size["kind"], size["minimum"], size["default"] = "bytes", least, max(share["default"], 2**26)
    return size


def percentage(value: object) -> Fraction | None:
    """The 50 of "50%", or None if the value is not written as a percentage."""
    text = str(value).strip()
    return multiple(f"{text[:-1]}x") if text.endswith("%") else None


def _share(parameter: ParameterInfo, text: str) -> int:
    if (percent := percentage(text)) is None:
        try:
            return parse(as_size(parameter), text, hertz=1)
        except BadInput as error:
            raise BadInput(f"{error}; or give a percentage, like '50%'") from None
    thousandths = percent * _WHOLE_SHARE / 100
    if not 1 <= thousandths <= _WHOLE_SHARE:
        raise BadInput(f"{text!r} is out of range; use {allowed(parameter)}")
    return round(thousandths)


def multiple(value: object) -> Fraction | None:
    """The 3 of "3x", or None if the value is not written as a multiple."""
    text = str(value).strip()
    found = _QUANTITY.fullmatch(_TIMES.sub("", text)) if _TIMES.search(text) else None
    if not found or found["unit"]:
        return None
    _refuse_thousands(found["number"], text)
    return Fraction(found["number"].replace(",", "."))


def format_value(parameter: ParameterInfo, number: int) -> Value:
    """A config file's value that `parse` turns back into exactly this number."""
    match parameter["kind"]:
        case "count":
            return number
        case "flag":
            return bool(number)
        case "choice":
            return parameter["choices"][number]
        case "cycles":
            return "1 cycle" if number == 1 else f"{number} cycles"
        case "share" if number < _LEAST_SHARE_BYTES:
            return f"{Decimal(100 * number) / _WHOLE_SHARE:f}%"
        case "bytes" | "share":
            unit = [unit for unit, size in _BYTES.items() if number % size == 0][-1]
            return f"{number // _BYTES[unit]}{unit}" if number else "0B"
        case "time":
            return _with_decimal_unit(number, _PICOSECONDS) if number else "0ns"
        case "frequency":
            return _with_decimal_unit(number, _HERTZ)
        case "energy":
            return f"{Decimal(number) / _FEMTOJOULES['pJ']:f}pJ"


def show(parameter: ParameterInfo, number: int) -> str:
    value = format_value(parameter, number)
    return str(value).lower() if isinstance(value, bool) else str(value)


def allowed(parameter: ParameterInfo) -> str:
    if parameter["kind"] == "choice":
        return ", ".join(parameter["choices"])
    if parameter["kind"] == "flag":
        return "true, false"
    if parameter["kind"] == "share":
        return f"0.1% to 100%, or {allowed(as_size(parameter))}"
    return f"{show(parameter, parameter['minimum'])} to {show(parameter, parameter['maximum'])}"


def _with_decimal_unit(number: int, units: dict[str, int]) -> str:
    unit = [unit for unit, size in units.items() if size <= max(number, 1)][-1]
    return f"{Decimal(number) / units[unit]:f}{unit}"


def _scales(parameter: ParameterInfo, hertz: int) -> dict[str, Fraction]:
    """Each unit that the parameter takes, as a multiple of its base unit."""
    cycle = Fraction(_PICOSECONDS["s"], hertz)
    durations = {unit: Fraction(size) for unit, size in _PICOSECONDS.items()} | {"cycles": cycle}
    match parameter["kind"]:
        case "time":
            return durations
        case "cycles":
            return {unit: size / cycle for unit, size in durations.items()}
        case "bytes":
            return {unit: Fraction(size) for unit, size in _BYTES.items()}
        case "frequency":
            return {unit: Fraction(size) for unit, size in _HERTZ.items()}
        case "energy":
            return {unit: Fraction(size) for unit, size in _FEMTOJOULES.items()}
        case _:
            return {"": Fraction(1)}


def _refuse_thousands(digits: str, text: str) -> None:
    if _MAYBE_THOUSANDS.fullmatch(digits):
        raise BadInput(
            f"the comma in {text!r} is ambiguous; write "
            f"{text.replace(',', '')!r} or {text.replace(',', '.')!r}"
        )


def quantity(parameter: ParameterInfo, text: str, hertz: int) -> Fraction:
    """The exact value in the parameter's base unit, whatever its range."""
    example = show(parameter, parameter["default"])
    found = _QUANTITY.fullmatch(text)
    if not found:
        raise BadInput(f"{text!r} is not a number; write it like {example!r}")
    digits, unit = found["number"], found["unit"].lower()
    _refuse_thousands(digits, text)
    if parameter["kind"] == "count" and _MAYBE_THOUSANDS.fullmatch(digits.replace(".", ",")):
        raise BadInput(f"the point in {text!r} is ambiguous; write a whole number without one")

    scales = _scales(parameter, hertz)
    for name, scale in scales.items():
        if name.lower() == _ALIASES.get(unit, unit):
            return Fraction(digits.replace(",", ".")) * scale
    if parameter["kind"] == "count":
        raise BadInput(f"{text!r} has a unit, but this is a plain count, like {example}")
    if parameter["kind"] == "bytes" and re.fullmatch("[kmgt]b?", unit):
        raise BadInput(
            f"{text!r} could count in powers of 1000 or of 1024; write "
            f"'{digits}{unit[0].upper()}iB', or the exact size in B"
        )
    problem = "has the wrong unit" if unit else "needs a unit"
    raise BadInput(f"{text!r} {problem}; use one of {', '.join(scales)}, like {example!r}")
