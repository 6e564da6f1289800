#include "request.h"

struct key key_of(uint32_t id) {
  struct key key = {.length = key_words(id)};
  for (unsigned i = 0; i < key.length; i++) key.words[i] = (uint64_t)i << 32 | id;
  hash_key(&key);
  return key;
}

void make_value(uint64_t* value, uint32_t id, uint32_t flags, unsigned bytes) {
  uint64_t word = scramble((uint64_t)flags << 32 | id);
  for (unsigned i = 0; i * sizeof *value < bytes; i++) value[i] = word += 0x0101010101010101;
}
