"""An output folder: one command at a time writes there, and only over what sspsim wrote.

A manifest, in the form that sha256sum prints, lists those files. It is also the folder's lock.
"""

from __future__ import annotations

import fcntl
import hashlib
import itertools
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path, PurePosixPath

from sspsim import storage
from sspsim.messages import warn
from sspsim.native import BadInput

MANIFEST = ".sspsim.sha256"


class Folder:
    """Use it in a `with`. Names are relative to it, as in "undo/result.json"."""

    def __init__(self, path: str | os.PathLike[str], flag: str = "--out") -> None:
        self.path, self._flag = Path(path), flag

    def __enter__(self) -> Folder:
        self._require_writable(self.path)
        storage.wait_for(self._lock, self.path, self._flag)
        self._manifest.seek(0)
        lines = self._manifest.readall().splitlines()
        pairs = (os.fsdecode(line).partition("  ")[::2] for line in lines)
        self._written = {(name, digest) for digest, name in pairs if _stays_inside(name)}
        self._latest: dict[str, str] = {}
        return self

    def __exit__(self, *_: object) -> None:
        # Entries are added before their files, so that a killed command leaves none unlisted.
        with self._manifest, suppress(OSError):
            current = [
                _entry(name, digest)
                for name, digest in sorted(self._written)
                if self._latest.get(name, digest) == digest and (self.path / name).exists()
            ]
            if not current:
                (self.path / MANIFEST).unlink()
            elif len(current) < len(self._written):
                self._manifest.truncate(0)
                self._manifest.write(b"".join(current))

    def claim(self, names: Iterable[str], *, replacing: Iterable[str] = ()) -> None:
        """Checks that all can be written, then renames existing files that have one of `names`."""
        names = list(names)
        for name in (*names, *replacing):
            self._require_writable((self.path / name).parent)
            if (self.path / name).is_dir():
                raise self._refusal(self.path / name, "it is a directory")
        for name in names:
            self._keep_if_foreign(name)
        self.retire(names)

    def own(self, pattern: str) -> list[str]:
        """The names that sspsim has written here and that match, as in "*/result.json"."""
        names = {name for name, _ in self._written}
        return sorted(name for name in names if PurePosixPath("/", name).match(f"/{pattern}"))

    def retire(self, names: Iterable[str]) -> None:
        """Renames each file to NAME.previous, unless it has changed since sspsim wrote it."""
        for name in names:
            if digest := self._own_digest(name):
                previous = f"{name}.previous"
                with storage.reporting_write_errors(self.path / previous):
                    self._keep_if_foreign(previous)
                    self._record(previous, digest)
                    (self.path / name).replace(self.path / previous)

    def remove(self, names: Iterable[str]) -> None:
        """Deletes each file, unless it has changed since sspsim wrote it."""
        for name in filter(self._own_digest, names):
            with storage.reporting_write_errors(self.path / name):
                (self.path / name).unlink()

    def write(
        self,
        files: Mapping[str, str | bytes],
        *,
        along_with: Callable[[], None] | None = None,
        sync: bool = True,
    ) -> None:
        """Writes drafts, then renames them in order. If `along_with` fails, they are removed."""
        drafts = {name: (self.path / name).with_name(f".{Path(name).name}.new") for name in files}
        try:
            digests = {}
            for name, draft in drafts.items():
                content = storage.encoded(files[name])
                digests[name] = hashlib.sha256(content).hexdigest()
                with storage.reporting_write_errors(self.path / name):
                    draft.parent.mkdir(parents=True, exist_ok=True)
                    storage.write_in_place(draft, content, sync=sync)
            if along_with is None:
                self._place(drafts, digests)
                return
            with storage.DeferredSignals():
                try:
                    self._place(drafts, digests)
                    along_with()
                except Exception:
                    self.remove(name for name, draft in drafts.items() if not draft.exists())
                    raise
        finally:
            for draft in drafts.values():
                with suppress(OSError):
                    draft.unlink()

    def _place(self, drafts: Mapping[str, Path], digests: Mapping[str, str]) -> None:
        for name, draft in drafts.items():
            with storage.reporting_write_errors(self.path / name):
                if self._digest(name) != digests[name]:
                    self._keep_if_foreign(name)
                self._record(name, digests[name])
                draft.replace(self.path / name)

    def _keep_if_foreign(self, name: str) -> None:
        file = self.path / name
        if not os.path.lexists(file) or self._own_digest(name):
            return
        endings = itertools.chain([".kept"], (f".kept.{number}" for number in itertools.count(2)))
        places = (file.with_name(file.name + ending) for ending in endings)
        kept = next(place for place in places if not os.path.lexists(place))
        with storage.reporting_write_errors(kept):
            file.rename(kept)
        warn(f"sspsim has no record of writing {file} as it is, so it is now {kept.name}")

    def _own_digest(self, name: str) -> str | None:
        digest = self._digest(name)
        return digest if (name, digest) in self._written else None

    def _digest(self, name: str) -> str | None:
        file = self.path / name
        if file.is_symlink() or not file.is_file() or not os.access(file, os.R_OK):
            return None
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def _record(self, name: str, digest: str) -> None:
        self._latest[name] = digest
        if (name, digest) not in self._written:
            self._manifest.write(_entry(name, digest))
            self._written.add((name, digest))

    def _lock(self) -> bool:
        file = self.path / MANIFEST
        with ExitStack() as stack:
            try:
                self._manifest = stack.enter_context(file.open("a+b", buffering=0))
                fcntl.flock(self._manifest, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # The last holder may have just removed it.
                if not os.path.samestat(os.fstat(self._manifest.fileno()), file.stat()):
                    return False
            except (BlockingIOError, FileNotFoundError):
                self._require_writable(self.path)
                return False
            except OSError as error:
                raise self._refusal(file, error.strerror) from None
            stack.pop_all()
        return True

    def _require_writable(self, folder: Path) -> None:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except FileExistsError:
            raise self._refusal(folder, "it is not a directory") from None
        except OSError as error:
            raise self._refusal(folder, error.strerror) from None

    def _refusal(self, path: Path, reason: str | None) -> BadInput:
        return BadInput(f"cannot write to {path}: {reason}; choose another {self._flag}")


def _entry(name: str, digest: str) -> bytes:
    return os.fsencode(f"{digest}  {name}\n")


def _stays_inside(name: str) -> bool:
    return bool(name) and not name.startswith("/") and ".." not in name.split("/")
