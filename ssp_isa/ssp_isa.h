/* Failure-atomic sections and a persistent heap, in C11 or C++17: docs/reference/intrinsics.md. */
#ifndef SSP_ISA_H
#define SSP_ISA_H

#include <stddef.h>

#include "ssp_inline.h"

/* A section runs once, whatever its size, and nested ones flatten. Only a program that installs a
 * fall-back handler has sections that run again. */
#define ATOMIC_BEGIN() SSP_BEGIN(0)

/* The outermost END returns once the section is durable. */
#define ATOMIC_END() ssp_end()

/* ATOMIC { ... } is a section that ends however the block is left. In C, `break` and `continue`
 * leave only this block, as if it were a loop; in C++ they reach the loop around it. */
#define ATOMIC SSP_BLOCK(SSP_JOIN(ssp_block_, __COUNTER__))

/* Drops the heap stores of the whole section and closes it, however deeply it is nested. */
#define ATOMIC_ABORT() ssp_abort()

/* *ptr = value, in a way that a fall-back handler can log. Alone, it is a section of one store. */
#define ATOMIC_STORE(ptr, ...) SSP_STORE(ptr, __VA_ARGS__)

#define ROI_BEGIN() ssp_ring(SSP_BELL_ROI_BEGIN, 0)
#define ROI_END() ssp_ring(SSP_BELL_ROI_END, 0)

/* Untimed set-up. It must begin before any use of the heap, and before any other thread. */
#define SETUP_BEGIN() ssp_ring(SSP_BELL_SETUP_BEGIN, ssp_in_setup = 1)
#define SETUP_END() ssp_ring(SSP_BELL_SETUP_END, ssp_in_setup = 0)

#ifdef __cplusplus
extern "C" {
#endif

/* The root object, or NULL if a new one does not fit. The first call ever fixes its size. */
void* pm_root(size_t size);
/* The root object's size, in bytes rounded up to pages, or 0 if the heap has none yet. */
size_t pm_root_size(void);

/* A line-aligned block with unspecified contents, or NULL if the heap has no room for it. */
void* pm_alloc(size_t size);
/* The block stays intact until the section commits. NULL is ignored. */
void pm_free(void* block);

struct pm_usage {
  size_t blocks;           /* Allocated and not yet freed, without the root. */
  const char *begin, *end; /* The root and every block lie in this range. */
};
/* Audits the allocator's records, and exits if they are corrupt. No section may be open. */
struct pm_usage pm_audit(void);

/* ATOMIC_STORE for a range of bytes. */
void* pm_memcpy(void* to, const void* from, size_t size);
void* pm_memmove(void* to, const void* from, size_t size);
void* pm_memset(void* to, int byte, size_t size);

/* Makes plain stores to a range durable. */
void pm_persist(const void* start, size_t size);

/* What makes a rerun atomic. The callbacks run on the section's thread. They write with plain
 * stores and pm_persist, and must not open sections or use the allocator. */
struct ssp_fallback_handler {
  void (*begin)(void* context);
  void (*log)(void* context, void* line); /* Once per 64 B heap line, before its first store. */
  void (*commit)(void* context);          /* Make the stores durable, then forget the log. */
  void (*abort)(void* context);           /* Put the lines back durably, then forget the log. */
  void* context;
};

/* Stands for the default, under which no section runs again. A copy of it is a handler like any
 * other: the undo log of ssp_abi.h, which a simulator's recovery replays. */
extern const struct ssp_fallback_handler ssp_undo_log;

/* Installs a handler for all threads' later sections, and returns the previous one. One that then
 * outgrows the hardware is rolled back at END, and runs again from BEGIN as if by longjmp. NULL
 * selects the default. The handler is not copied, so it must outlive its use. */
const struct ssp_fallback_handler* ssp_set_fallback_handler(
    const struct ssp_fallback_handler* handler);

#ifdef __cplusplus
}

/* Puts a standard container's elements in the persistent heap. */
template <class T>
struct pm_allocator {
  using value_type = T;

  pm_allocator() = default;
  template <class Other>
  pm_allocator(const pm_allocator<Other>& /*other*/) noexcept {}

  T* allocate(size_t count) {
    static_assert(alignof(T) <= 64, "pm_alloc aligns a block to a line");
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
    void* block = count <= SIZE_MAX / sizeof(T) ? pm_alloc(count * sizeof(T)) : nullptr;
    if (block == nullptr) ssp_no_room();
    return static_cast<T*>(block);
  }
  void deallocate(T* block, size_t /*count*/) noexcept { pm_free(block); }

  template <class Other>
  bool operator==(const pm_allocator<Other>& /*other*/) const noexcept {
    return true;
  }
  template <class Other>
  bool operator!=(const pm_allocator<Other>& /*other*/) const noexcept {
    return false;
  }
};
#endif

#endif
