#include "records.h"

#include "../common/harness.h"
#include "../common/random.h"

#define PARENT_DRAWS 3 /* Each gives a parent half of the time. */

uint64_t* records;

static uint64_t random_word(struct random* random) { return scramble(random->counter++); }

/* Stream 0 is left for the steps. */
static struct random stream_of(uint64_t seed, uint64_t network, unsigned variable) {
  return random_stream(seed, 1 + network * VARIABLES + variable);
}

static variable_set draw_parents(struct random* random, unsigned variable) {
  variable_set parents = 0;
  for (unsigned draw = 0; variable && draw < PARENT_DRAWS; draw++) {
    const unsigned parent = random_below(random, 2 * variable);
    if (parent < variable) parents |= only(parent);
  }
  return parents;
}

variable_set hidden_parents(uint64_t seed, uint64_t network, unsigned variable) {
  struct random random = stream_of(seed, network, variable);
  return draw_parents(&random, variable);
}

/* A variable joins its parents by ANDs and ORs, and one record in eight has the opposite value. */
static void draw_column(uint64_t* columns, unsigned variable, struct random random) {
  const size_t words = column_words();
  const variable_set parents = draw_parents(&random, variable);
  const variable_set by_and = (variable_set)random_word(&random);
  for (size_t word = 0; word < words; word++) {
    uint64_t value = parents ? columns[lowest(parents) * words + word] : random_word(&random);
    for (variable_set left = parents; left; left &= left - 1) {
      const uint64_t parent = columns[lowest(left) * words + word];
      value = by_and & only(lowest(left)) ? value & parent : value | parent;
    }
    uint64_t noise = UINT64_MAX;
    for (unsigned halving = 0; halving < 3; halving++) noise &= random_word(&random);
    columns[variable * words + word] = value ^ noise;
  }
}

void draw_records(uint64_t seed, uint64_t networks) {
  records = volatile_array(networks * VARIABLES * column_words(), sizeof *records);
  for (uint64_t network = 0; network < networks; network++)
    for (unsigned variable = 0; variable < VARIABLES; variable++)
      draw_column(columns_of(network), variable, stream_of(seed, network, variable));
}
