"""A guest's stdout and stderr, kept on disk. Only their end is ever read into memory."""

import os
import tempfile

MOST_BYTES = 4 << 20


class Capture:
    def __enter__(self) -> "Capture":
        self._file = tempfile.TemporaryFile()
        self.descriptor = self._file.fileno()
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def text(self, most: int = MOST_BYTES) -> str:
        dropped = max(os.fstat(self.descriptor).st_size - most, 0)
        kept = os.pread(self.descriptor, most, dropped).decode(errors="replace")
        return f"[the first {dropped:,} bytes are left out]\n{kept}" if dropped else kept
