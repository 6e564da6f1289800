/* What a runtime and the engine agree on. Runtimes include host.h instead.
 *
 * A note is a plain store to the upper part of the doorbell page. It needs no fence, orders
 * nothing and touches no cache, so it does not disturb what is measured. */
#ifndef RUNTIMES_HOST_ABI_H
#define RUNTIMES_HOST_ABI_H

#include <stdint.h>

#define HOST_DAX_FOLDER "/pmem"

/* Words of the doorbell page. */
enum host_note {
  HOST_NOTE_FIRST = 64,
  HOST_NOTE_REQUEST = HOST_NOTE_FIRST, /* Value: the address of a host_request. */
  HOST_NOTE_BEGUN,
  HOST_NOTE_COMMITTING,
  HOST_NOTE_ACKNOWLEDGED,
  HOST_NOTE_ABORTED,
  HOST_NOTE_OPENING,
  HOST_NOTE_OPENED,
  HOST_NOTE_CAUSE, /* Value: a line's address, plus the host_cause of its next write. */
  HOST_NOTE_STATS = 128,
  HOST_NOTE_END = 512
};

/* Each is counted under nvram_writes, by the same name. */
enum host_cause {
  HOST_DATA,
  HOST_LOG,           /* Undo, redo and speculative logs, and their commit records. */
  HOST_JOURNAL,       /* Records of where data is: a metadata log. */
  HOST_CONSOLIDATION, /* Copies made by collectors. */
  HOST_PAGE_TABLE,
  HOST_CHECKPOINT,
  HOST_CAUSES
};

enum host_question {
  HOST_ASK_PARAMETER, /* a: a name. */
  HOST_ASK_FAULT,     /* a: a name. */
  HOST_ASK_STAT,      /* a: a name. Answers its host_note. */
  HOST_ASK_ATTRIBUTE, /* a, b: a range; c: a host_cause. */
  HOST_ASK_ROLE,      /* Answers a host_role. */
  /* What a recorded program does, for crash search's reference model. */
  HOST_TELL_ROOT,  /* a, b: a logical range. */
  HOST_TELL_WRITE, /* a, b: a logical range; c: its new bytes. */
  HOST_TELL_ALLOC, /* a, b: a logical range. */
  HOST_TELL_FREE,  /* a: a logical address. */
  /* An inspection. c is the last step's outcome; at first, one more than the blocks in use, or zero
   * if the runtime cannot tell. Answers a host_step, and sets a and b for it. */
  HOST_ASK_STEP,
  HOST_TELL_READ, /* Under a runtime that isolates. a, b: a logical range; c: the bytes found. */
  HOST_REFUSE     /* a: why the run cannot work as it is set up. It ends as bad input. */
};

enum host_role { HOST_RUN, HOST_RECORD, HOST_INSPECT };

enum host_step {
  HOST_STEP_DONE,
  HOST_STEP_ROOT_SIZE,
  HOST_STEP_ROOT,  /* b: its size. Outcome: its address. */
  HOST_STEP_READ,  /* a, b: a logical range. Outcome: the address of a copy. */
  HOST_STEP_ALLOC, /* b: a size. Outcome: the block. */
};
#define HOST_MOST_READ 65536

struct host_request {
  uint64_t question, a, b, c, answer;
};

#endif
