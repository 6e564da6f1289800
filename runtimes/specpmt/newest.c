/* The stamp of the newest record of each byte, by which reclamation tells what is stale.
 *
 * A slot stands for a line. Once part of a line is written, its slot points to eight for its words,
 * and likewise a word's to eight for its bytes. Writers of the same bytes are kept apart by the
 * program's locks, so only the splitting of a slot can race. */
#include "specpmt.h"

#define SPLIT bit(63)
#define PARTS 8
#define SPARE_SLOTS 2048

static _Atomic uint64_t* parts_of(uint64_t slot) { return (_Atomic uint64_t*)(slot & ~SPLIT); }

static __attribute__((noinline)) uint64_t split(struct specpmt_thread* own, _Atomic uint64_t* slot,
                                                uint64_t stamp) {
  if (own->spare == own->spare_end) {
    own->spare = rt_memory(SPARE_SLOTS * sizeof *own->spare);
    own->spare_end = own->spare + SPARE_SLOTS;
  }
  for (unsigned i = 0; i < PARTS; i++) POST(own->spare[i], stamp);
  const uint64_t pointer = (uintptr_t)own->spare | SPLIT;
  if (!atomic_compare_exchange_strong(slot, &stamp, pointer)) return stamp;
  own->spare += PARTS;
  return pointer;
}

/* The slots below this one, or null if it has taken the stamp itself. */
static inline _Atomic uint64_t* cover_or_open(struct specpmt_thread* own, _Atomic uint64_t* slot,
                                              bool whole, uint64_t stamp) {
  const uint64_t found = PEEK(*slot);
  if (found & SPLIT) return parts_of(found);
  if (!whole) return parts_of(split(own, slot, found));
  POST(*slot, stamp);
  return NULL;
}

void specpmt_cover(struct specpmt_thread* own, uint64_t range, uint64_t stamp) {
  const uint64_t end = range_offset(range) + range_size(range);
  for (uint64_t at = range_offset(range); at < end;) {
    const uint64_t line_end = least((at | (LINE - 1)) + 1, end);
    _Atomic uint64_t* words =
        cover_or_open(own, &specpmt.newest[at / LINE], line_end - at == LINE, stamp);
    while (words && at < line_end) {
      const uint64_t word_end = least((at | 7) + 1, line_end);
      _Atomic uint64_t* bytes =
          cover_or_open(own, &words[at / 8 % PARTS], word_end - at == 8, stamp);
      for (; bytes && at < word_end; at++) POST(bytes[at % PARTS], stamp);
      at = word_end;
    }
    at = line_end;
  }
}

uint64_t specpmt_covered(uint64_t line, uint64_t stamp) {
  const uint64_t whole = PEEK(specpmt.newest[line]);
  if (!(whole & SPLIT)) return whole > stamp ? ~(uint64_t)0 : 0;
  uint64_t covered = 0;
#pragma GCC unroll 8
  for (unsigned word = 0; word < PARTS; word++) {
    const uint64_t slot = PEEK(parts_of(whole)[word]);
    if (slot <= stamp) continue;
    covered |= bits(word * 8, 8);
    for (unsigned byte = 0; UNLIKELY(slot & SPLIT) && byte < PARTS; byte++)
      if (PEEK(parts_of(slot)[byte]) <= stamp) covered &= ~bit(word * 8 + byte);
  }
  return covered;
}
