"""A run's hold on the heap image that it will replace."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from sspsim import storage
from sspsim.hosts.interface import Job
from sspsim.messages import warn
from sspsim.native import engine


@contextmanager
def drafted(job: Job, flag: str | None = None) -> Iterator[tuple[Job, Callable[[], None]]]:
    """The job, made to save into a draft, and what puts that in the image's place.

    No other run can save the image meanwhile.
    """
    if job.image is None or not job.save_image:
        yield job, lambda: None
        return
    draft = engine.ImageDraft(os.fsencode(job.image))

    def publish() -> None:
        if note := draft.publish():
            warn(note)

    try:
        storage.wait_for(draft.lock, job.image, flag)
        yield replace(job, save_as=Path(draft.path())), publish
    finally:
        draft.release()
