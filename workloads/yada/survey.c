#include "survey.h"

#define SLOT_BITS 11
#define SLOTS (1u << SLOT_BITS)
_Static_assert(SLOTS > MAX_TRIANGLES, "a search must end at an empty slot");

/* The blocks that have been met, and a hash table of their numbers. */
struct numbering {
  unsigned count;
  const struct triangle* blocks[1 + MAX_TRIANGLES];
  uint16_t slots[SLOTS];
};

static inline uint16_t number_of(struct numbering* numbering, const struct triangle* block) {
  if (!block) return 0;
  uint64_t slot = (uintptr_t)block / LINE * 0x9e3779b97f4a7c15ULL >> (64 - SLOT_BITS);
  for (; numbering->slots[slot]; slot = (slot + 1) % SLOTS)
    if (numbering->blocks[numbering->slots[slot]] == block) return numbering->slots[slot];
  CHECK(numbering->count < MAX_TRIANGLES, "a mesh has too many triangles");
  numbering->blocks[++numbering->count] = block;
  return numbering->slots[slot] = (uint16_t)numbering->count;
}

void take_survey(struct survey* survey, const struct mesh* mesh,
                 void (*visit)(const void* block, size_t size)) {
  struct numbering numbering;
  numbering.count = 0;
  memset(numbering.slots, 0, sizeof numbering.slots);
  survey->header = READ(*mesh);
  for (unsigned i = 0; i < HANDLES; i++)
    survey->handle[i] = number_of(&numbering, survey->header.handle[i]);
  for (unsigned number = 1; number <= numbering.count; number++) {
    if (visit) visit(numbering.blocks[number], sizeof(struct triangle));
    const struct triangle copy = READ(*numbering.blocks[number]);
    survey->triangles[number].shape = copy.shape;
    for (unsigned i = 0; i < LINKS; i++)
      survey->triangles[number].link[i] = number_of(&numbering, copy.link[i]);
  }
  survey->count = numbering.count;
}

void copy_mesh(struct mesh* mesh, const struct survey* survey) {
  struct triangle* blocks[1 + MAX_TRIANGLES];
  blocks[0] = NULL;
  for (unsigned number = 1; number <= survey->count; number++)
    blocks[number] = tx_alloc(sizeof(struct triangle));
  for (unsigned number = 1; number <= survey->count; number++) {
    struct triangle fresh = {.shape = survey->triangles[number].shape};
    for (unsigned i = 0; i < LINKS; i++) fresh.link[i] = blocks[survey->triangles[number].link[i]];
    WRITE(*blocks[number], fresh);
  }
  struct mesh header = survey->header;
  for (unsigned i = 0; i < HANDLES; i++) header.handle[i] = blocks[survey->handle[i]];
  WRITE(*mesh, header);
}
