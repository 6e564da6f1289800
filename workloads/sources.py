"""Which sources make up each workload's program. ssp_isa/ and the harness are linked into all.

SConstruct reads this file before the engine exists, so it imports the standard library only.
"""

import tomllib
from pathlib import Path

_FOLDER = Path(__file__).parent
_CATALOGUE = _FOLDER / "workloads.toml"


def harness() -> list[Path]:
    return sorted(_FOLDER.glob("common/*.c"))


def programs() -> dict[str, list[Path]]:
    """The .c files in each program's own folder, and in those that any of its tables `uses`.

    Raises FileNotFoundError if one of those folders has none.
    """
    found: dict[str, set[Path]] = {}
    for name, table in tomllib.loads(_CATALOGUE.read_text(encoding="utf-8")).items():
        sources = found.setdefault(table["program"], set())
        for folder in (table["program"], *table.get("uses", [])):
            files = list((_FOLDER / folder).glob("*.c"))
            if not files:
                raise FileNotFoundError(
                    f"[{name}] in {_CATALOGUE} needs the folder {_FOLDER / folder}/ with .c files "
                    'in it; see "Adding one" in docs/reference/workloads.md'
                )
            sources.update(files)
    return {program: sorted(sources) for program, sources in found.items()}
