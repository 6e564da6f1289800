"""A heap image's bytes, read in format 3 and written in format 2: see docs/reference/formats.md."""

import struct

PAGE, LINE = 4096, 64
_MASK = 2**64 - 1
_SEED = 0x9E3779B97F4A7C15


def _checksum(data):
    total = _SEED
    for (word,) in struct.iter_unpack("<Q", data):
        value = total ^ word
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        value = (value ^ value >> 27) * 0x94D049BB133111EB & _MASK
        total = ((value ^ value >> 31) + _SEED) & _MASK
    return total


class Image:
    def __init__(self, file):
        data, at = file.read_bytes(), 16

        def take(size=8):
            nonlocal at
            at += size
            return data[at - size : at]

        def word():
            return int.from_bytes(take(), "little")

        for _ in ("program", "design"):
            take(-word() // 8 * -8)
        for _ in range(word()):
            take(-word() // 8 * -8 + 8)
        self._head = data[:8] + struct.pack("<Q", 2) + data[16:at]
        runs = [(word(), word()) for _ in range(word())]
        take(-at % PAGE)
        self.pages = {
            first + page: bytearray(take(PAGE)) for first, count in runs for page in range(count)
        }

    def page(self, number):
        return self.pages.setdefault(number, bytearray(PAGE))

    def first_page(self, magic):
        return min(number for number, page in self.pages.items() if page.startswith(magic))

    def save(self, file):
        pages = [struct.pack("<QQ", n, _MASK) + page for n, page in sorted(self.pages.items())]
        data = b"".join([self._head, *pages, struct.pack("<Q", _MASK)])
        file.write_bytes(data + struct.pack("<Q", _checksum(data)))
