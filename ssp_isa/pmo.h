/* Persistent memory objects: named, encrypted, and reached with plain loads and stores. A program
 * that includes this runs under the designs gpmo and lpmo. See docs/reference/objects.md.
 *
 * Each returns -1 or NULL, and sets errno, if it fails. A key is any text of 1 to 255 bytes. */
#ifndef SSP_ISA_PMO_H
#define SSP_ISA_PMO_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>

#include "pmo_abi.h"

/* Tells the command line which designs can run this binary. */
static const char pmo_mark[] __attribute__((used)) = "sspsim_uses_objects";

static inline long pmo_call(enum pmo_call call, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d,
                            uintptr_t e) {
  long result = call;
  __asm__ __volatile__("mov %4, %%r10; mov %5, %%r8; syscall"
                       : "+a"(result)
                       : "D"(a), "S"(b), "d"(c), "r"(d), "r"(e)
                       : "rcx", "r8", "r10", "r11", "memory");
  if (result >= 0) return result;
  errno = (int)-result;
  return -1;
}

/* Makes an object of zeros, whole or not at all. `permissions` is PMO_READ, PMO_WRITE or both. */
static inline int pcreate(const char* name, size_t size, int permissions, const char* key) {
  return (int)pmo_call(PMO_CREATE, (uintptr_t)name, (uintptr_t)key, permissions, size, 0);
}

/* Maps it, always at the same address, for one writer or any number of readers. A writer may also
 * read. An object that was attached at a power cut comes back as its last psync left it. */
static inline void* attach(const char* name, int access, const char* key) {
  const long address = pmo_call(PMO_ATTACH, (uintptr_t)name, (uintptr_t)key, access, 0, 0);
  return address < 0 ? NULL : (void*)address;
}

/* Makes every store so far durable, all or none of them. It counts as one transaction. */
static inline int psync(const void* object) {
  return (int)pmo_call(PMO_SYNC, (uintptr_t)object, 1, 0, 0, 0);
}

/* Unmaps it, and drops the stores since the last psync. Exit detaches whatever is attached. */
static inline int detach(const void* object) {
  return (int)pmo_call(PMO_DETACH, (uintptr_t)object, 0, 0, 0, 0);
}

/* The size of an attached object, which is whole pages. */
static inline long psize(const void* object) {
  return pmo_call(PMO_SIZE, (uintptr_t)object, 0, 0, 0, 0);
}

/* These two are for an object that is not attached. */
static inline int pchmod(const char* name, int permissions, const char* key) {
  return (int)pmo_call(PMO_CHMOD, (uintptr_t)name, (uintptr_t)key, permissions, 0, 0);
}
static inline int pdestroy(const char* name, const char* key) {
  return (int)pmo_call(PMO_DESTROY, (uintptr_t)name, (uintptr_t)key, 0, 0, 0);
}

#endif
