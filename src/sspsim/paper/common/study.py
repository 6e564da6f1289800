"""What a paper declares about itself, as the PAPER of its package."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from sspsim.hosts.interface import Host
from sspsim.paper.common.lab import Lab
from sspsim.paper.common.rows import Row
from sspsim.paper.common.scale import Scale

L = TypeVar("L", bound=Lab)

Tables = dict[str, list[Row]]  # each is saved as NAME.csv
Pictures = dict[str, str]  # each is saved as NAME.svg

# The main table of a study on the engine, and of one in gem5.
SCORECARD, SPEED_UPS = "scorecard", "speed_ups"


@dataclass(frozen=True)
class Gem5Study(Generic[L]):
    """What `--host gem5` does in place of the paper's study."""

    # Gives tables that include SPEED_UPS, the pictures, and gem5's provenance.
    run: Callable[[L, Host], tuple[Tables, Pictures, object]]
    summary: Callable[[Sequence[Row]], list[list[str]]]  # of SPEED_UPS, for the terminal
    contents: str  # what it writes, in words


@dataclass(frozen=True)
class Paper(Generic[L]):
    lab: type[L]
    scales: Mapping[str, Scale]  # one for each of scale.NAMES
    study: Callable[[L], tuple[Tables, Pictures]]  # its tables include SCORECARD
    in_gem5: Gem5Study[L] | None = None
    provenance: Mapping[str, object] = field(default_factory=dict)  # added to provenance.json
