/* The calls of snapshots.h, under ReCoW's own names. */
#ifndef RUNTIMES_RECOW_H
#define RUNTIMES_RECOW_H

#include "../snapshots.h"

#define recow_read rt_snapshot_read
#define recow_try_commit rt_try_commit
#define recow_abort rt_abort

#endif
