/* What recow and archtm offer beyond runtime.h: transactions that take no locks of their own, and
 * run under snapshot isolation instead. They begin with rt_begin, and write and allocate as any
 * other. */
#ifndef RUNTIMES_SNAPSHOTS_H
#define RUNTIMES_SNAPSHOTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* rt_begin takes a snapshot only in a program that includes this file, so that no other pays for
 * one. Such a program may clear this before rt_open, if it is to take locks after all. */
#ifndef SSPSIM_RUNTIME
__attribute__((weak)) bool rt_takes_snapshots = true;
#endif

/* Reads as of the transaction's beginning. If that version is gone, it aborts the transaction and
 * returns false. */
bool rt_snapshot_read(void* to, const void* logical, size_t size);
/* Commits, unless another transaction holds one of the same pages or objects, or has written one
 * since this one began, or room had to be made. Then it aborts the transaction and returns false.
 */
bool rt_try_commit(void);
void rt_abort(void);
/* When the thread's last transaction took effect: at its commit if it wrote, or else at its
 * snapshot. A snapshot shows just the commits whose stamps are no higher. */
uint64_t rt_last_stamp(void);

#ifdef __cplusplus
}
#endif

#endif
