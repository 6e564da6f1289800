/* Stands between a program and its runtime. It counts transactions and, for crash search, tells the
 * simulator what the program did or shows it what recovery left. No runtime can misreport either.
 */
#include <runtime.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host.h"

__typeof__(rt_open) runtime_open;
__typeof__(rt_root) runtime_root;
__typeof__(rt_begin) runtime_begin;
__typeof__(rt_commit) runtime_commit;
__typeof__(rt_write) runtime_write;
__typeof__(rt_alloc) runtime_alloc;
__typeof__(rt_free) runtime_free;
#ifdef SSPSIM_ISOLATED
__typeof__(rt_read) runtime_read;
#else
#define runtime_read rt_read
#endif

size_t rt_blocks_in_use(void) __attribute__((weak));

extern bool rt_takes_snapshots __attribute__((weak));
void rt_abort(void) __attribute__((weak));

static bool recording;

/* What a transaction that may yet abort has done. */
struct held_back {
  struct held_back* next;
  struct host_request request;
  char bytes[];
};
static __thread struct held_back *first_held, *last_held;

static bool may_abort(void) { return rt_abort && &rt_takes_snapshots; }

static void tell(enum host_question what, const void* logical, size_t size, const void* bytes) {
  struct host_request request = {what, (uintptr_t)logical, size, (uintptr_t)bytes, 0};
  if (what == HOST_TELL_ROOT || !may_abort()) {
    host_ask(&request);
    return;
  }
  struct held_back* held = malloc(sizeof *held + (bytes ? size : 0));
  if (!held) host_die("out of DRAM while recording a transaction");
  *held = (struct held_back){NULL, request};
  if (bytes) held->request.c = (uintptr_t)memcpy(held->bytes, bytes, size);
  *(first_held ? &last_held->next : &first_held) = held;
  last_held = held;
}

static __attribute__((noinline)) void release_held(bool commits) {
  while (first_held) {
    struct held_back* held = first_held;
    first_held = held->next;
    if (commits) host_ask(&held->request);
    free(held);
  }
  if (commits) host_tx_committing();
}

void host_tx_decided(void) {
  if (recording && may_abort()) release_held(true);
}

void host_tx_dropped(void) {
  if (recording) release_held(false);
  host_tx_aborted();
}

/* Takes the program's place. The pool is thrown away afterwards. */
static _Noreturn void inspect(void) {
  static char copy[HOST_MOST_READ];
  bool allocating = false;
  const size_t blocks = rt_blocks_in_use ? rt_blocks_in_use() + 1 : 0;
  for (struct host_request step = {.question = HOST_ASK_STEP, .c = blocks};;) {
    host_ask(&step);
    switch (step.answer) {
      case HOST_STEP_ROOT_SIZE:
        step.c = rt_root_size();
        break;
      case HOST_STEP_ROOT:
        step.c = (uintptr_t)runtime_root(step.b);
        break;
      case HOST_STEP_READ:
        runtime_read(copy, (const void*)step.a, step.b);
        step.c = (uintptr_t)copy;
        break;
      case HOST_STEP_ALLOC:
        if (!allocating) runtime_begin();
        allocating = true;
        step.c = (uintptr_t)runtime_alloc(step.b);
        break;
      default:
        _exit(0);
    }
  }
}

void rt_open(void) {
  struct host_request role = {.question = HOST_ASK_ROLE};
  host_ask(&role);
  recording = role.answer == HOST_RECORD;
  host_note(HOST_NOTE_OPENING, 0);
  runtime_open();
  host_note(HOST_NOTE_OPENED, 0);
  if (role.answer == HOST_INSPECT) inspect();
}

void* rt_root(size_t size) {
  void* root = runtime_root(size);
  if (recording && root) tell(HOST_TELL_ROOT, root, size, NULL);
  return root;
}

void rt_begin(void) {
  host_tx_begun();
  runtime_begin();
}

void rt_commit(void) {
  host_tx_committing();
  runtime_commit();
  host_tx_acknowledged();
}

/* Out of line, so that an ordinary run pays one test and one jump. */
static __attribute__((noinline)) void record_write(void* logical, const void* from, size_t size) {
  tell(HOST_TELL_WRITE, logical, size, from);
  runtime_write(logical, from, size);
}

void rt_write(void* logical, const void* from, size_t size) {
  if (recording) {
    record_write(logical, from, size);
  } else {
    runtime_write(logical, from, size);
  }
}

#ifdef SSPSIM_ISOLATED
static __attribute__((noinline)) void record_read(void* to, const void* logical, size_t size) {
  runtime_read(to, logical, size);
  tell(HOST_TELL_READ, logical, size, to);
}

/* Without the program's locks, what a transaction reads is the runtime's promise too. */
void rt_read(void* to, const void* logical, size_t size) {
  if (recording) {
    record_read(to, logical, size);
  } else {
    runtime_read(to, logical, size);
  }
}
#endif

void* rt_alloc(size_t size) {
  void* block = runtime_alloc(size);
  if (recording && block) tell(HOST_TELL_ALLOC, block, size, NULL);
  return block;
}

void rt_free(void* logical) {
  if (recording && logical) tell(HOST_TELL_FREE, logical, 0, NULL);
  runtime_free(logical);
}
