/* What a runtime may ask of the simulator. docs/reference/software.md tells how to add one.
 *
 * A runtime is a folder here. Its .c files are compiled with runtimes/ and ssp_isa/ on the include
 * path, and its runtime.toml declares, once, all that the names below refer to:
 *
 *   meaning = "One line for `sspsim list designs`."
 *   uses = ["common/heap.c"]    # further sources, from runtimes/
 *   isolates = true             # it keeps transactions apart; programs get -DSSPSIM_ISOLATED
 *   objects = "lpmo"            # the kernel that keeps its data; programs get -DSSPSIM_DIRECT
 *   module = "NAME"             # or a kernel module of its own; see docs/reference/architecture.md
 *   spare_cores = 1             # for its own threads, unless cpu.cores is set
 *
 *   [parameters.threshold]      # the key NAME.threshold
 *   kind = "bytes"              # count, bytes, share, cycles, time or flag
 *                               # or, in its place, choices = ["a", "b"]
 *   default = "8MiB"
 *   range = ["4KiB", "1GiB"]
 *   geometry = false            # true if a crashed image needs the same value
 *   meaning = "..."
 *
 *   [stats.remaps]              # the stat NAME.remaps
 *   unit = "pages"
 *   keeps = "sum"               # or the peak, or the last, of the values reported
 *   meaning = "..."
 *
 *   [faults]                    # the fault NAME_drop_flush
 *   drop_flush = "What goes wrong."
 */
#ifndef RUNTIMES_HOST_H
#define RUNTIMES_HOST_H

#include <ssp_abi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "host_abi.h"

#define HOST_LINE 64u
#define HOST_PAGE 4096u

/* The next three look a full name up, so call them once, in rt_open. An undeclared name ends the
 * run. A time comes in nanoseconds, and a choice as its index. Any key may be read:
 * runtime.pool_size is how much a pool should offer its program. */
uint64_t host_parameter(const char* key);
/* A share is a size in bytes, of at least a page, or else thousandths of some whole. */
#define HOST_LEAST_SHARE_BYTES HOST_PAGE
#define HOST_WHOLE_SHARE 1000u
/* Whether `crash --fault` has planted this one. */
bool host_fault(const char* name);
typedef volatile uint64_t* host_stat;
host_stat host_stat_named(const char* name);

/* One store, from any thread. */
static inline void host_count(host_stat stat, uint64_t value) { *stat = value; }

/* Counts NVRAM writes to the frames now behind this mapped range under a cause, whether a flush or
 * an eviction makes them. All others are HOST_DATA. */
void host_attribute(const void* start, size_t size, enum host_cause cause);

/* Prints one line, and exits with status 1. */
_Noreturn void host_die(const char* format, ...) __attribute__((format(printf, 1, 2), cold));
/* Ends the run as bad input. The message should name the setting to change. */
_Noreturn void host_refuse(const char* format, ...) __attribute__((format(printf, 1, 2), cold));
/* The same for a pool that does not fit. */
_Noreturn void host_refuse_pool(void) __attribute__((cold));

/* False under eADR, where the flushes below do nothing. */
extern bool host_flushes;

static inline void host_note(enum host_note note, uint64_t value) {
  __asm__ __volatile__("" ::: "memory");
  ((volatile uint64_t*)SSP_DOORBELL_BASE)[note] = value;
  __asm__ __volatile__("" ::: "memory");
}

/* clwb of each line. Until a fence any of them may be lost, and a line may be torn between 8 B
 * words. A line that was never flushed may reach NVRAM at any time. */
static inline void host_flush(const void* start, size_t size) {
  if (!host_flushes || size == 0) return;
  const uintptr_t end = (uintptr_t)start + size;
  for (uintptr_t line = (uintptr_t)start & -(uintptr_t)HOST_LINE; line < end; line += HOST_LINE)
    __asm__ __volatile__("clwb (%0)" : : "r"(line) : "memory");
}

/* Counts the next write of each line under a cause, in place of its range's. It comes before the
 * flush, or before non-temporal stores. */
static inline void host_attribute_next(const void* start, size_t size, enum host_cause cause) {
  const uintptr_t end = (uintptr_t)start + size;
  for (uintptr_t line = (uintptr_t)start & -(uintptr_t)HOST_LINE; line < end; line += HOST_LINE)
    host_note(HOST_NOTE_CAUSE, line + cause);
}

static inline void host_fence(void) { __asm__ __volatile__("sfence" ::: "memory"); }

static inline void host_persist(const void* start, size_t size) {
  host_flush(start, size);
  host_fence();
}

/* These count `transactions` and time commits. calls.c puts them around the program's rt_begin and
 * rt_commit, so only code that makes transactions in some other way calls them itself. */
static inline void host_tx_begun(void) { host_note(HOST_NOTE_BEGUN, 0); }
static inline void host_tx_committing(void) { host_note(HOST_NOTE_COMMITTING, 0); }
static inline void host_tx_acknowledged(void) { host_note(HOST_NOTE_ACKNOWLEDGED, 0); }
static inline void host_tx_aborted(void) { host_note(HOST_NOTE_ABORTED, 0); }

/* A runtime with snapshots.h calls the first once a commit that writes cannot fail, and before it
 * writes anything, and the second for an abort. Crash search so hears of no failed attempt. */
void host_tx_decided(void);
void host_tx_dropped(void);

/* A runtime may define this, so that crash search can tell whether recovery has leaked a block. It
 * is called just after rt_open, and does not count the root. */
size_t rt_blocks_in_use(void);

/* Fills in the request's answer. */
void host_ask(struct host_request* request);

#endif
