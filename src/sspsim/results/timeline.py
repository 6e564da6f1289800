"""A run's timeline in the Trace Event format, which Perfetto opens."""

import json
import re
from collections.abc import Iterable

Span = tuple[str, str, int, int, dict[str, str]]  # track, name, start and end in cycles, addresses

# These nest, and the rest overlap freely.
_SECTION_SPANS = ("section", "software section", "commit", "abort", "switch to the log")
START = b'{"displayTimeUnit": "ns", "traceEvents": ['  # of every file that `to_json` makes


def to_json(spans: Iterable[Span], hertz: int) -> str:
    """Each core or bank is a trace process. Overlapping spans go to separate threads, or lanes."""
    tracks: dict[str, list[Span]] = {}
    for span in sorted(spans, key=lambda span: (span[2], -span[3], span[1] in ("commit", "abort"))):
        tracks.setdefault(span[0], []).append(span)

    def nanoseconds(cycles: int) -> int:
        return round(cycles * 10**9 / hertz)

    events: list[dict[str, object]] = []
    threads: dict[tuple[int, str], int] = {}
    for pid, track in enumerate(sorted(tracks, key=_track_order), 1):
        events.append(_metadata("process_name", pid, 0, name=track))
        events.append(_metadata("process_sort_index", pid, 0, sort_index=pid))
        lanes: dict[str, list[int]] = {}
        for _, name, start, end, addresses in tracks[track]:
            thread = "sections" if name in _SECTION_SPANS else _lane(lanes, name, start, end)
            if (pid, thread) not in threads:
                threads[pid, thread] = len(tracks) + 1 + len(threads)
                events.append(_metadata("thread_name", pid, threads[pid, thread], name=thread))
            events.append(
                {"ph": "X", "name": name, "pid": pid, "tid": threads[pid, thread]}
                | {"ts": nanoseconds(start) / 1000}
                | {"dur": (nanoseconds(end) - nanoseconds(start)) / 1000}
                | {"args": {"cycle": start, "cycles": end - start, **addresses}}
            )
    return json.dumps({"displayTimeUnit": "ns", "traceEvents": events}) + "\n"


def _lane(lanes: dict[str, list[int]], name: str, start: int, end: int) -> str:
    """The first free lane for this kind of span. `lanes` holds the time when each is free."""
    kind = "writes" if name.endswith(" write") else name
    ends = lanes.setdefault(kind, [])
    lane = next((lane for lane, busy in enumerate(ends) if busy <= start), len(ends))
    ends[lane : lane + 1] = [end]
    return f"{kind} {lane + 1}"


def _track_order(track: str) -> tuple[bool, bool, int]:
    number = re.search(r"\d+$", track)
    return "bank" in track, number is None, int(number[0]) if number else 0


def _metadata(kind: str, pid: int, tid: int, **values: object) -> dict[str, object]:
    return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": values}
