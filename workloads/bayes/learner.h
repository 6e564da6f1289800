/* Scores a variable's parents against the records, and picks the edge to change. It never touches
 * the heap. Scores are in bits, with FRACTION_BITS after the point. */
#ifndef WORKLOADS_BAYES_LEARNER_H
#define WORKLOADS_BAYES_LEARNER_H

#include <stdbool.h>
#include <stdint.h>

#define VARIABLES 32 /* In a network, so that a set of them is one word. */
#define WORD_RECORDS 64
#define MAX_RECORDS 4096
#define MAX_PARENTS 6
#define FRACTION_BITS 16

typedef uint32_t variable_set;
static inline variable_set only(unsigned variable) { return 1u << variable; }
static inline unsigned lowest(variable_set set) { return (unsigned)__builtin_ctz(set); }

struct learner {
  uint64_t records, most_parents;
};
extern struct learner learner;

/* A network's records are a column of this many words for each variable, with a bit a record. */
static inline uint64_t column_words(void) { return learner.records / WORD_RECORDS; }

/* An edge from `other` is inserted, removed or reversed. */
enum change { NONE, INSERT, REMOVE, REVERSE };

struct step {
  uint32_t network, time;
  uint16_t dice; /* Chooses the kick. */
  uint8_t variable;
  bool kicks;            /* Whether it changes an edge at random if no change gains. */
  uint8_t change, other; /* What it did. */
};

/* What a step knows of its network. The arrays cover only the variable and its parents. */
struct view {
  variable_set parents[VARIABLES];
  int64_t likelihood[VARIABLES];
  variable_set descendants; /* The variable is among them. */
  variable_set remote;      /* Those with a path of two edges or more to it. */
};

struct move {
  enum change change;
  unsigned other;
  int64_t gain;
  int64_t likelihood, other_likelihood; /* Afterwards. Only a reversal has the second. */
};

/* Call it first, once `learner` is set. */
void tabulate_logarithms(void);

int64_t likelihood_of(const uint64_t* columns, unsigned variable, variable_set parents);
/* That of the Bayesian information criterion. A local score is the likelihood less this. */
int64_t penalty_of(variable_set parents);
unsigned count_of(variable_set set);

/* The move closes no cycle, and leaves no variable with too many parents. */
struct move choose_move(const uint64_t* columns, const struct step* step, const struct view* view);

#endif
