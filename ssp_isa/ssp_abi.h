/* What a guest and the simulated hardware agree on. Programs include ssp_isa.h instead.
 * Heap images hold the offsets below, so they must never move. */
#ifndef SSP_ABI_H
#define SSP_ABI_H

/* A simulator maps the heap and the doorbell page before the guest starts, and puts the heap's
 * size, in decimal bytes, in this variable. Without it the guest is running natively. */
#define SSP_ENV_HEAP_BYTES "SSPSIM_HEAP_BYTES"
#define SSP_HEAP_BASE 0x200000000000ULL
#define SSP_DOORBELL_BASE 0x1fff00000000ULL

/* The doorbell page is an array of 8-byte registers, private to each core. A command is a store
 * between two mfences. The hardware sees outermost sections only: the guest counts nesting. */
enum ssp_doorbell {
  SSP_BELL_BEGIN, /* Value: a mask of ssp_begin. */
  SSP_BELL_END,   /* Completes once the section is durable, or has been rolled back. */
  SSP_BELL_ABORT,
  SSP_BELL_STATUS, /* The only register to load: the ssp_status of this core's last END. */
  SSP_BELL_ROI_BEGIN,
  SSP_BELL_ROI_END,
  /* Untimed set-up, whose heap stores count as formatting. It is honoured only while there is one
   * thread and the heap is untouched; it lasts until SETUP_END, ROI_BEGIN or a new thread. */
  SSP_BELL_SETUP_BEGIN,
  SSP_BELL_SETUP_END,
  /* The software path. After BEGIN, LOG and CLOSE the handler is running, and may store anywhere.
   * After RESUME the section's body is, and may store only to lines named by an earlier LOG. */
  SSP_BELL_FALLBACK_BEGIN,
  SSP_BELL_FALLBACK_LOG, /* Value: a heap address. Completes once this core owns its line. */
  SSP_BELL_FALLBACK_RESUME,
  SSP_BELL_FALLBACK_CLOSE, /* Value: 1 if the handler is about to commit, 0 to roll back. */
  SSP_BELL_FALLBACK_END,   /* The handler has made the outcome durable. */
  SSP_BELL_COUNT
};

enum ssp_begin {
  /* If it outgrows the hardware or gives way, it goes on under the hardware's own undo log, and
   * always commits. Without this it is rolled back at END, and the status says so. */
  SSP_BEGIN_CARRY_ON = 1,
  SSP_BEGIN_ALLOCATOR = 2 /* A lone pm_alloc or pm_free opened it, so it is no transaction. */
};

enum ssp_status {
  SSP_STATUS_COMMITTED,
  SSP_STATUS_OVERFLOW, /* It outgrew the hardware and was rolled back: run it again in software. */
  SSP_STATUS_RETRY     /* It gave way to another section and was rolled back: begin it again. */
};

/* ssp_undo_log's records, as heap offsets. There is one log, so reruns take turns.
 * Entry i says that the line at heap offset TABLE[i] held DATA[i]; recovery restores the first
 * COUNT entries, last to first, and then clears COUNT. */
#define SSP_LOG_ENTRIES 262144ULL
#define SSP_LOG_COUNT 0ULL
#define SSP_LOG_TABLE 4096ULL
#define SSP_LOG_DATA (SSP_LOG_TABLE + 8 * SSP_LOG_ENTRIES)
#define SSP_LOG_END (SSP_LOG_DATA + 64 * SSP_LOG_ENTRIES)

/* pm_alloc's arenas follow. Crash search reads the root's record there: its first page, shifted
 * left by 32, and how many pages it has. ssp_heap.h has the rest. */
#define SSP_ARENAS 512u
#define SSP_ARENA_BYTES 704u
#define SSP_ARENA_ROOT 16u

#endif
