"""Rewrites the tables of docs/reference/parameters.md from the code. Run `./check update-docs`."""

import re
from pathlib import Path

from sspsim.cli import listings

PAGE = Path(__file__).resolve().parent.parent / "docs/reference/parameters.md"

_HEADERS = {
    "params": ["Key", "Default", "Range", "Meaning"],
    "stats": ["Stat", "Unit", "Meaning"],
}


def refreshed(page: str) -> str:
    """The page, with a current table between each pair of markers."""
    return re.sub(
        r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)",
        lambda block: block[1] + _table(block[2]) + block[3],
        page,
        flags=re.DOTALL,
    )


def _table(topic: str) -> str:
    header = _HEADERS[topic]
    rows = [header, ["---"] * len(header)]
    rows += [[f"`{name}`", *rest] for name, *rest in listings.TOPICS[topic]()]
    return "".join(
        "| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |\n" for row in rows
    )


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
