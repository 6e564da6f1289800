/* An image is the kernel's mappings (Kernel-CP) and the table's entries (User-CP), with the place
 * in the log that follows them. A checkpoint is an image that only spares recovery part of the log.
 * The log's base is one that replaces its oldest records, so that the log stays complete and
 * bounded. */
#ifndef RUNTIMES_RECOW_IMAGE_H
#define RUNTIMES_RECOW_IMAGE_H

#include "state.h"

/* An image's body is this, then the moves, then the entries. */
struct image_head {
  uint64_t floor, stamp, moves;
};
#define HEAD_WORDS (sizeof(struct image_head) / 8)

/* The directory record is one word, and so commits an image at once. */
union directory {
  uint64_t word;
  struct {
    uint32_t base;
    uint32_t checkpoint : 31, has_checkpoint : 1;
  };
};

static inline char* image_at(enum image kind, uint32_t generation) {
  return recow.images + (2 * kind + generation % 2) * recow.image_size;
}

void recow_write_image(enum image kind);

#endif
