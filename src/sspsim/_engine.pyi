"""The compiled engine. Values cross this boundary as integers in their parameter's base unit."""

from collections.abc import Callable
from typing import Literal, NotRequired, Protocol, TypedDict

# Base units: bytes, cycles, picoseconds (time), hertz and femtojoules. A choice is an index; a flag
# is 0 or 1. A share is a runtime's size or percentage. The engine knows it as bytes.
Kind = Literal["count", "bytes", "share", "cycles", "time", "frequency", "choice", "flag", "energy"]

CONTROLLER: int  # in place of a core
HEAP_BASE: int

class BadInput(Exception):
    """The config, binary or image cannot be used."""

class RunFailed(Exception):
    """The guest faulted, deadlocked or broke a rule, or a check of the model failed."""

class SetupDiffers(Exception):
    """The run cannot go on from the set-up that it was given. Its argument tells how it differs."""

class SetupStore(Protocol):
    """As in engine/sim/setup_store.h."""

    def find(self, start: int) -> int: ...
    def discard(self) -> None: ...
    def reserve(self, size: int) -> int: ...
    def finish(self, saved: bool, unshareable: bool) -> None: ...

class ImageDraft:
    """The file in which an image's next version is written, and the image's lock."""

    def __init__(self, image: bytes) -> None: ...
    def lock(self) -> bool: ...
    def path(self) -> str: ...
    def publish(self) -> str:
        """Replace the image. Returns a note if another program's was kept beside it."""

    def release(self) -> None: ...

class Command:
    def __init__(
        self, binary: bytes, arguments: list[bytes], environment: list[bytes], installed_as: bytes
    ) -> None: ...

class EventTrace:
    """As in engine/base/event_trace.h."""

    def __init__(
        self,
        descriptor: int,
        events: set[str],
        cores: set[int],
        addresses: set[int],
        first: int,
        last: int,
    ) -> None: ...

class Breakdown(TypedDict):
    """Each part's stats, without those that are zero."""

    cores: list[dict[str, int]]
    blocks: list[tuple[int, Backtrace, dict[str, int]]]  # the kernel's threads have the address 0
    intervals: list[dict[str, int]]
    interval: int  # in cycles; it may be a multiple of the one asked for

class BinaryInfo(TypedDict):
    dynamic: bool
    needs_v3: bool  # as its notes say

class ParameterInfo(TypedDict):
    name: str
    kind: Kind
    default: int
    minimum: int
    maximum: int
    choices: list[str]
    meaning: str

class StatInfo(TypedDict):
    name: str
    unit: str
    meaning: str

class DesignInfo(TypedDict):
    name: str
    meaning: str

class Outcome(TypedDict):
    exit_status: int  # the guest's own
    stats: dict[str, int]  # by dotted name, over the measured region
    host_seconds: float  # likewise
    read: NotRequired[list[str]]  # the parameters that the run asked for
    power_cut: NotRequired[bool]  # the run ended at `crash_at`
    stopped_early: NotRequired[bool]  # at the end of sim.measure
    remarks: NotRequired[list[str]]  # for the user, such as the system calls that are not simulated
    refused_write: NotRequired[bytes]  # the latest path that the guest was not allowed to change
    found: NotRequired[list[bytes]]  # the image's DAX files, and b"" if pm_alloc's heap is in use
    # Track, name, start and end in cycles, and addresses.
    spans: NotRequired[list[tuple[str, str, int, int, dict[str, str]]]]
    breakdown: NotRequired[Breakdown]
    requests: NotRequired[dict[str, str]]  # each memory's trace, in DRAMsim3's format
    setup: NotRequired[dict[str, float]]  # as Result.setup
    provenance: NotRequired[dict[str, object]]  # what the host adds to the result's

class FaultInfo(TypedDict):
    name: str
    design: str
    meaning: str

# An instruction and the calls that led to it, each a file and an address as that was linked.
Backtrace = list[tuple[str, int]]

class Example(TypedDict):
    cuts: list[tuple[int, int]]
    where: str
    what: str
    writes: list[str]
    states: int
    cut_at: Backtrace
    lost: Backtrace
    why_lost: str
    early: Backtrace
    read: Backtrace
    output: bytes

class Suspect(TypedDict):
    kind: str
    site: Backtrace
    count: int
    executions: int

class Judged(TypedDict):
    points_in_run: int
    points: int
    unfinished_points: int
    states: int
    violations: int
    recovery_cuts: int
    chains: int
    chain_points: int
    points_by_kind: dict[str, int]
    examples: list[Example]
    chain_failures: list[Example]
    recoveries: int  # those that were timed; the next three are over these
    recovery_cycles: int
    longest_recovery: int
    recovery_writes: int

class Search(TypedDict):
    exit_status: int  # the guest's own; unless it is 0, there are only the next two
    refused_write: bytes
    remarks: list[str]
    stats: dict[str, int]  # of the recorded run; empty if checking mode stopped it
    read: list[str]
    design: Judged | None
    program: Judged | None
    unchecked: str  # why a checker was not asked
    runs_again: bool  # the checker passes twice in a row on the clean heap
    advice: list[Suspect]

def parameters() -> list[ParameterInfo]: ...
def stats() -> list[StatInfo]: ...
def designs() -> list[DesignInfo]: ...
def faults() -> list[FaultInfo]: ...
def inspect(binary: bytes) -> BinaryInfo: ...
def functions(binary: bytes, addresses: list[int]) -> list[str]:
    """By its symbols, or empty. Raises BadInput unless it is an executable."""

def load_plugin(path: bytes) -> None: ...
def declare_runtime(name: str, meaning: str, geometry: list[str], module: str) -> None: ...
def declare_fault(name: str, design: str, meaning: str) -> None: ...
def declare_stat(name: str, unit: str, keeps: str, meaning: str) -> None: ...
def declare_parameter(
    name: str, kind: str, default: int, least: int, most: int, choices: list[str], meaning: str
) -> None: ...
def validate(design: str, settings: dict[str, int]) -> None:
    """Raise BadInput if the values, each within its own range, make no machine together."""

def run(
    command: Command,
    design: str,
    settings: dict[str, int],
    *,
    stdin: int = -1,
    stdout: int = 1,
    stderr: int = 2,
    locate: Callable[[bytes], bytes] | None = None,
    progress: Callable[[int, int, int], None] | None = None,
    image: bytes = b"",
    save_as: bytes = b"",
    crash_at: int = 0,
    trace: bool = False,
    memory_trace: bool = False,
    events: EventTrace | None = None,
    breakdown: int | None = None,  # the cycles of an interval, or 0 for no intervals
    allow_write: list[bytes] = ...,
    setups: SetupStore | None = None,
) -> Outcome:
    """Simulate one run. The guest's streams are host file descriptors; -1 is an empty one.

    `progress` is a sspsim.hosts.interface.Progress. It is called several times a second, with
    counts that restart at ROI_BEGIN. An exception from it, or Ctrl-C, ends the run and propagates.
    """

def replay(
    memory: str, settings: dict[str, int], requests: list[tuple[int, bool, int]]
) -> dict[str, int]:
    """The stats of "dram" or "nvram" alone. A request is an address, whether it writes, and a
    time in cycles of the memory's clock; `cycles` is when the last one ended."""

def crash(
    command: Command,
    design: str,
    settings: dict[str, int],
    *,
    stdin: int,
    output: int,
    locate: Callable[[bytes], bytes] | None,
    points: int | None,
    subsets: int | None,
    chains: int,
    jobs: int,
    fault: str,
    image: bytes,
    checker: Command | None,
    most_instructions: int | None,
    only: list[tuple[int, int]],
    only_program: bool,
    save_as: bytes,
    allow_write: list[bytes],
    progress: Callable[[int, int, int], None] | None,
) -> Search:
    """Record a run and cut its power at up to `points` places, or at `only`, whose image is saved.

    `progress(phase, done, total)` counts instructions while a run is recorded, in phase 0; then the
    points of the design's oracle, and of the checker. It forks, so it needs the only thread.
    """

def run_untimed(command: Command, settings: dict[str, int]) -> float:
    """Host seconds of the measured region when all of it runs as untimed set-up does."""
