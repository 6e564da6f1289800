/* What every software transaction system offers to a program. Each is a folder here, and runs as
 * guest code on plain persistent memory. A program links exactly one.
 *
 * A program holds logical addresses, which stay the same after a restart, and never follows one
 * itself: a runtime may keep the newest bytes somewhere else. Transactions do not exclude each
 * other. As with ATOMIC_BEGIN, the program takes its own locks outside them. It may leave those out
 * if SSPSIM_ISOLATED is defined: transactions are then serializable, but only among themselves.
 * If SSPSIM_DIRECT is defined, logical addresses are real ones, and it may follow them. */
#ifndef RUNTIMES_RUNTIME_H
#define RUNTIMES_RUNTIME_H

#include <stddef.h>

/* common/calls.c passes these calls on, so a runtime's own definitions get other names. */
#ifdef SSPSIM_RUNTIME
#define rt_open runtime_open
#define rt_root runtime_root
#define rt_begin runtime_begin
#define rt_commit runtime_commit
#define rt_write runtime_write
#define rt_alloc runtime_alloc
#define rt_free runtime_free
#ifdef SSPSIM_ISOLATED
#define rt_read runtime_read
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Creates the pool in the DAX folder, or recovers the one that is there. It comes first, and starts
 * no thread, so that it can be part of untimed set-up. */
void rt_open(void);
/* Starts the runtime's background threads, if it has any. Transactions also work without them. */
void rt_start(void);
/* Stops those threads and closes the pool cleanly. */
void rt_close(void);

/* The root object: page-aligned, and zero in a new pool. NULL if it does not fit. The first call
 * fixes its size; rt_root_size is 0 until then. */
void* rt_root(size_t size);
size_t rt_root_size(void);

/* One transaction of the calling thread; they do not nest. It is durable when rt_commit returns,
 * unless pmo.psync_every is above 1. */
void rt_begin(void);
void rt_commit(void);

/* Inside a transaction or outside one. A transaction sees its own writes. */
void rt_read(void* to, const void* logical, size_t size);
/* These three are for use inside a transaction. */
void rt_write(void* logical, const void* from, size_t size);
/* A line-aligned block, not zeroed. NULL if there is no room. */
void* rt_alloc(size_t size);
void rt_free(void* logical);

#ifdef __cplusplus
}
#endif

#endif
