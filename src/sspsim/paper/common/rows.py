"""The rows of a study, which become both its CSV file and its figure."""

import csv
import io
from collections.abc import Sequence

from sspsim.paper.common.metrics import mean

Row = dict[str, str | float]


def spread(labels: Row, name: str, values: Sequence[float]) -> Row:
    """A row with the mean over the seeds, and the lowest and the highest."""
    return labels | {name: mean(values), f"{name}_low": min(values), f"{name}_high": max(values)}


def to_csv(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    columns = list(dict.fromkeys(column for row in rows for column in row))
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({column: _cell(value) for column, value in row.items()} for row in rows)
    return text.getvalue()


def _cell(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
