/* What a program for gpmo or lpmo may use beside runtime.h. */
#ifndef RUNTIMES_OBJECT_HEAP_H
#define RUNTIMES_OBJECT_HEAP_H

#include <pmo.h>

/* The pool's key, once rt_open has read pmo.key. */
const char* rt_key(void);

/* A psync that is part of a transaction which the caller counts. */
static inline int psync_uncounted(const void* object) {
  return (int)pmo_call(PMO_SYNC, (uintptr_t)object, 0, 0, 0, 0);
}

#endif
