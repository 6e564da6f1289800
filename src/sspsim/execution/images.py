"""Locks a heap image during a run, and replaces it atomically afterwards."""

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
def saving_to_draft(job: Job, flag: str | None = None) -> Iterator[tuple[Job, Callable[[], None]]]:
    """Gives a job that saves to a draft file, and a function that makes the draft the image.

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
