/* What every workload shares: options, the heap's label, threads and the measured region. */
#ifndef WORKLOADS_HARNESS_H
#define WORKLOADS_HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct options {
  const char* program;
  uint64_t threads, tx, warmup, size, seed, check, preload, steal;
#ifdef SSPSIM_ISOLATED
  uint64_t rehearse;
#endif
};
extern struct options options;

struct flag {
  const char* name; /* Without the dashes. */
  uint64_t* value;  /* Holds the default. */
  uint64_t least, most;
  const char* words[2]; /* If given, they are the only values, and stand for 0 and 1. */
  bool shapes_heap;     /* A run must use the value that its heap was built with. */
};

/* Adds a workload's own option. Call it before parse_options. */
void accept_flag(struct flag flag);
/* --layout, whose `textbook` comes near the write sets of the SSP paper's Table 3. */
void accept_layout_flag(uint64_t* textbook);
void parse_options(const char* program, int argc, char** argv);
/* Names the program and the options that shape its heap. */
void describe_heap(char* text, size_t capacity);

/* Print one line and exit: with status 1 for a failure, 2 for bad input. */
_Noreturn void fail(const char* format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void refuse(const char* format, ...) __attribute__((format(printf, 1, 2)));

#define CHECK(condition, ...)                             \
  do {                                                    \
    if (!(condition)) fail("check failed: " __VA_ARGS__); \
  } while (0)

/* Zeroed DRAM. */
void* volatile_array(size_t count, size_t size);

/* Returns `size` page-aligned bytes of the root, which are zero on a new heap. Refuses a heap that
 * another workload or shape has labelled. */
void* open_heap(size_t size);
/* Building takes many sections, so a crash can leave it part done: it must be safe to repeat. */
bool heap_is_built(void);
void mark_heap_built(void);
/* The range that was in use when the building ended. */
const char* built_heap_begin(void);
const char* built_heap_end(void);

/* Ends the set-up, and calls transaction(i) for each i below warmup + tx, spread over the threads.
 * The first `warmup` come before the measured region and the rest inside it. */
void run_transactions(void (*transaction)(uint64_t index));

/* Closes the heap, and prints the result line, after a check or without one. */
void report(uint64_t items, uint64_t digest);
void report_unchecked(void);

#endif
