/* A fall-back handler to copy: the undo log that ssp_abi.h lays out. */
#include <string.h>

#include "ssp_runtime.h"

#define COUNT (*(volatile uint64_t*)ssp_heap_at(SSP_LOG_COUNT))
#define TABLE ((uint64_t*)ssp_heap_at(SSP_LOG_TABLE))
#define DATA(entry) ssp_heap_at(SSP_LOG_DATA + SSP_LINE * (entry))

static _Alignas(SSP_LINE) atomic_bool in_use;

static void set_count(uint64_t count) {
  COUNT = count;
  pm_persist(ssp_heap_at(SSP_LOG_COUNT), sizeof COUNT);
}

static void begin(void* context) {
  (void)context;
  ssp_lock(&in_use);
}

static void log_line(void* context, void* line) {
  (void)context;
  const uint64_t entry = COUNT;
  if (entry == SSP_LOG_ENTRIES) {
    ssp_abort(); /* So that the heap is consistent even if it is saved without recovery. */
    ssp_die("the fall-back log is full: a section may write %llu lines (%llu MiB); split it",
            SSP_LOG_ENTRIES, SSP_LOG_ENTRIES * SSP_LINE >> 20);
  }
  TABLE[entry] = ssp_heap_offset(line);
  memcpy(DATA(entry), line, SSP_LINE);
  ssp_write_back(&TABLE[entry], sizeof *TABLE);
  ssp_write_back(DATA(entry), SSP_LINE);
  ssp_drain();
  set_count(entry + 1);
}

/* Makes the logged lines durable as they now are. Clearing COUNT is the commit point. */
static void settle(void* context) {
  (void)context;
  const uint64_t count = COUNT;
  for (uint64_t entry = 0; entry < count; entry++)
    ssp_write_back(ssp_heap_at(TABLE[entry]), SSP_LINE);
  ssp_drain();
  set_count(0);
  ssp_unlock(&in_use);
}

static void roll_back(void* context) {
  for (uint64_t entry = COUNT; entry-- > 0;)
    memcpy(ssp_heap_at(TABLE[entry]), DATA(entry), SSP_LINE);
  settle(context);
}

const struct ssp_fallback_handler ssp_undo_log = {begin, log_line, settle, roll_back, NULL};
