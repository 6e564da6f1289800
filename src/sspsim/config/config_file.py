"""Reads config files as editors save them, and writes the resolved one."""

import json
import math
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import tomli_w

from sspsim import paths, spelling
from sspsim.config import dotted
from sspsim.config.units import Value
from sspsim.native import BadInput

FORMAT_VERSION = 1
MAX_BYTES = 64 * 1024
# The TOML parser takes quadratic memory in the length of a dotted key.
MAX_LINE_LENGTH = 1000
MAX_CHAIN = 8  # files, each extending the next

_ENCODINGS = ["utf_8", "utf_16", "latin_1"]  # UTF-16 needs its byte-order mark
_NO_CONFIG = "leave out --config for the default machine"


class Setting(NamedTuple):
    key: str
    value: object
    place: str = ""  # such as "my.toml, line 3: ", to start a message with


def locate(config: str | os.PathLike[str], beside: Path | None = None) -> Path:
    return find("config", config, paths.CONFIGS, beside)


def find(what: str, name: str | os.PathLike[str], bundle: Path, beside: Path | None = None) -> Path:
    """A bundled file's name wins over a file of that name, which ./NAME still reaches.

    A relative path starts from the folder of `beside`, the file that names it.
    """
    typed = os.fspath(name)
    bundled = {path.stem: path for path in sorted(bundle.glob("*.toml"))}
    if isinstance(name, str) and typed.strip().lower() in bundled:
        return bundled[typed.strip().lower()]
    path = Path(typed) if beside is None else beside.resolve().parent / typed
    if typed and os.path.exists(path):  # noqa: PTH110 - Path.exists raises on an overlong name
        return path
    where = "" if beside is None or Path(typed).is_absolute() else f" beside {beside}"
    raise BadInput(
        f"{what} {typed!r} is neither a file{where} nor a bundled {what}; "
        + spelling.advice(Path(typed).stem.lower(), bundled)
    )


def read(path: Path, extenders: tuple[Path, ...] = ()) -> list[Setting]:
    """The settings of a TOML config, after those that it extends, or those of a result.json."""
    settings = entries(path)
    parent = settings.pop("extends", None)
    if parent is None:
        return list(settings.values())
    chain = (*extenders, path)
    try:
        if not isinstance(parent.value, str):
            raise BadInput('extends takes one name or path, as in extends = "table2"')
        base = locate(parent.value, beside=path)
        shown = " -> ".join(map(str, (*chain, base)))
        if any(base.samefile(earlier) for earlier in chain):
            raise BadInput(f"these configs extend each other in a cycle: {shown}")
        if len(chain) >= MAX_CHAIN:
            raise BadInput(f"over the limit of {MAX_CHAIN} configs that extend each other: {shown}")
    except BadInput as error:
        raise BadInput(f"{parent.place}{error}") from None
    return read(base, chain) + list(settings.values())


def entries(path: Path, if_empty: str = _NO_CONFIG) -> dict[str, Setting]:
    """One file's values by dotted, lower-case key, with its format version checked and removed."""
    text = _read_text(path)
    if not text.strip():
        raise BadInput(f"{path} is empty; {if_empty}")
    try:
        tree = _parse_result(path, text) if text.startswith("{") else _parse_toml(path, text)
        pairs = [(key.lower(), value) for key, value in dotted.flatten(tree)]
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply; a config has one level of tables") from None

    lines = _key_lines(text)
    settings: dict[str, Setting] = {}
    for key, value in pairs:
        place = f"{path}, line {lines[key]}: " if key in lines else f"{path}: "
        if key in settings:
            raise BadInput(f"{place}{key} is set twice; remove one")
        if key.endswith(".extends"):
            raise BadInput(f"{place}extends belongs above the first table; move it there")
        settings[key] = Setting(key, value, place)
    if version := settings.pop("version", None):
        _check_version(version)
    return settings


def render(config: Mapping[str, Value]) -> str:
    return tomli_w.dumps({"version": FORMAT_VERSION} | dotted.nest(config))


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"cannot read config {path}: {error.strerror}") from None
    if len(data) > MAX_BYTES:
        raise BadInput(f"{path} is over the {MAX_BYTES // 1024} KiB limit; is it a config file?")
    # The first of these encodings that fits must win. By default the library also judges how much
    # a sample looks like prose, and so rejects or misreads short files; the options turn that off.
    text = str(
        charset_normalizer.from_bytes(
            data,
            cp_isolation=_ENCODINGS,
            steps=1,
            chunk_size=1,
            threshold=math.inf,
            preemptive_behaviour=False,
        ).best()
    )
    if "\0" in text:
        raise BadInput(f"{path} is not a text file; save the config as UTF-8")
    return re.sub("\r+\n?", "\n", text).replace("\N{NO-BREAK SPACE}", " ")


def _parse_toml(path: Path, text: str) -> Mapping[str, object]:
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE_LENGTH:
            raise BadInput(f"{path}, line {number}: over the {MAX_LINE_LENGTH}-character limit")
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        at = re.search(r"at line (\d+)", str(error))
        line = lines[int(at[1]) - 1] if at else lines[-1]
        bare = re.fullmatch(r"\s*([\w.]+)\s*=\s*(\w[\w., ]*?)\s*(#.*)?", line)
        advice = ""
        if bare and not bare[2].isdigit():
            advice = f'; put the value in quotes: {bare[1]} = "{bare[2]}"'
        elif joined := re.match(r"\s*([\w.-]+(?:\s*,\s*[\w.-]+)+)\s*=", line):
            advice = f'; put keys that move together in quotes: "{joined[1]}"'
        raise BadInput(f"{path} is not valid TOML: {error}{advice}") from None


def _parse_result(path: Path, text: str) -> Mapping[str, object]:
    try:
        config = json.loads(text).get("config")
    except ValueError:
        config = None
    if not isinstance(config, dict):
        raise BadInput(f"{path} is neither a TOML config nor a whole result.json")
    return config


def _key_lines(text: str) -> dict[str, int]:
    """The line of each plainly written key, for messages; the TOML parser does not keep them."""
    found = {}
    section = ""
    for number, line in enumerate(text.lower().split("\n"), 1):
        if header := re.match(r"\s*\[\s*([\w.-]+)\s*\]", line):
            section = f"{header[1]}."
        elif key := re.match(r"""\s*["']?([\w.-]+(?:\s*,\s*[\w.-]*)*)["']?\s*=""", line):
            found[section + key[1]] = number
    return found


def _check_version(version: Setting) -> None:
    text = str(version.value)
    if text.isdecimal() and int(text) > FORMAT_VERSION:
        raise BadInput(
            f"{version.place}config format version {text} is newer than this sspsim reads "
            f"({FORMAT_VERSION}); update sspsim"
        )
    if text != str(FORMAT_VERSION):
        raise BadInput(
            f"{version.place}{text!r} is no config format version; write version = {FORMAT_VERSION}"
        )
