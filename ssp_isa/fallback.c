/* Reruns a section under a software handler, and tells the hardware whose code is running. */
#include <stdlib.h>

#include "ssp_runtime.h"

/* An open-addressed set of line addresses, at most half full. Zero marks an empty slot. */
struct line_set {
  uintptr_t* slots;
  size_t capacity, count;
};

static const struct ssp_fallback_handler* _Atomic installed = &ssp_undo_log;
static __thread const struct ssp_fallback_handler* handler;
static __thread struct line_set logged;

const struct ssp_fallback_handler* ssp_set_fallback_handler(
    const struct ssp_fallback_handler* next) {
  if (!next) next = &ssp_undo_log;
  if (!next->begin || !next->log || !next->commit || !next->abort)
    ssp_die("a fall-back handler needs all of begin, log, commit and abort");
  __atomic_store_n(&ssp_begin_mode, next == &ssp_undo_log ? SSP_BEGIN_CARRY_ON : 0,
                   __ATOMIC_RELAXED);
  return atomic_exchange(&installed, next);
}

static uintptr_t* find_slot(const struct line_set* set, uintptr_t line) {
  size_t at = (line / SSP_LINE * 0x9e3779b97f4a7c15ULL) >> 32;
  for (;; at++) {
    uintptr_t* slot = &set->slots[at & (set->capacity - 1)];
    if (*slot == 0 || *slot == line) return slot;
  }
}

static void grow(struct line_set* set) {
  const struct line_set old = *set;
  set->capacity = old.capacity ? 2 * old.capacity : 256;
  set->slots = ssp_need(calloc(set->capacity, sizeof *set->slots));
  for (size_t i = 0; i < old.capacity; i++)
    if (old.slots[i]) *find_slot(set, old.slots[i]) = old.slots[i];
  free(old.slots);
}

static bool insert(struct line_set* set, uintptr_t line) {
  if (2 * set->count >= set->capacity) grow(set);
  uintptr_t* slot = find_slot(set, line);
  if (*slot) return false;
  *slot = line;
  set->count++;
  return true;
}

void ssp_fallback_begin(void) {
  ssp_thread.state = SSP_STATE_FALLBACK | 1;
  handler = atomic_load(&installed);
  ssp_ring(SSP_BELL_FALLBACK_BEGIN, 0);
  handler->begin(handler->context);
  ssp_ring(SSP_BELL_FALLBACK_RESUME, 0);
}

void ssp_fallback_log(uintptr_t start, size_t size) {
  if (size == 0 || start - SSP_HEAP_BASE >= ssp_heap_bytes) return;
  for (uintptr_t line = start / SSP_LINE * SSP_LINE; line < start + size; line += SSP_LINE) {
    if (!insert(&logged, line)) continue;
    ssp_ring(SSP_BELL_FALLBACK_LOG, line);
    handler->log(handler->context, (void*)line);
    ssp_ring(SSP_BELL_FALLBACK_RESUME, 0);
  }
}

void ssp_fallback_end(bool commit) {
  ssp_ring(SSP_BELL_FALLBACK_CLOSE, commit);
  (commit ? handler->commit : handler->abort)(handler->context);
  ssp_ring(SSP_BELL_FALLBACK_END, 0);
  free(logged.slots);
  logged = (struct line_set){0};
  ssp_thread.state = 0;
}
