#include "learner.h"

#include <stddef.h>

/* The harness asks for x86-64-v2, which has the instruction. */
#define COUNTS_BITS __attribute__((target("popcnt")))

struct learner learner = {.records = 256, .most_parents = 4};

static int64_t n_log_n[MAX_RECORDS + 1];
static int64_t parameter_cost;

/* Squaring a number doubles its logarithm, and so brings the next bit before the point. */
static int64_t logarithm(uint32_t n) {
  int64_t result = 31 - __builtin_clz(n);
  uint64_t mantissa = (uint64_t)n << (31 - result);
  for (unsigned bit = 0; bit < FRACTION_BITS; bit++) {
    mantissa = mantissa * mantissa >> 31;
    const unsigned carry = (unsigned)(mantissa >> 32);
    result = 2 * result + carry;
    mantissa >>= carry;
  }
  return result;
}

void tabulate_logarithms(void) {
  for (uint32_t n = 1; n <= learner.records; n++) n_log_n[n] = n * logarithm(n);
  parameter_cost = logarithm((uint32_t)learner.records) / 2;
}

COUNTS_BITS unsigned count_of(variable_set set) { return (unsigned)__builtin_popcount(set); }

int64_t penalty_of(variable_set parents) { return parameter_cost << count_of(parents); }

/* The records in which a variable's parents have one combination of values, by its own value. */
struct group {
  uint64_t zeros, ones;
};

/* Fills a column of groups for each combination. */
static void split(const uint64_t* columns, unsigned variable, variable_set parents,
                  struct group* groups) {
  const size_t words = column_words();
  const uint64_t* own = &columns[variable * words];
  for (size_t word = 0; word < words; word++) groups[word] = (struct group){~own[word], own[word]};
  for (size_t filled = words; parents; parents &= parents - 1, filled *= 2) {
    const uint64_t* parent = &columns[lowest(parents) * words];
    for (struct group* group = groups; group < groups + filled;) {
      for (size_t word = 0; word < words; word++, group++) {
        group[filled] = (struct group){group->zeros & parent[word], group->ones & parent[word]};
        *group = (struct group){group->zeros & ~parent[word], group->ones & ~parent[word]};
      }
    }
  }
}

struct tally {
  size_t zeros, ones;
};

static int64_t likelihood_in(struct tally tally) {
  return n_log_n[tally.zeros] + n_log_n[tally.ones] - n_log_n[tally.zeros + tally.ones];
}

static COUNTS_BITS struct tally tally_of(const struct group* group) {
  struct tally tally = {0};
  for (size_t word = 0; word < column_words(); word++) {
    tally.zeros += (size_t)__builtin_popcountll(group[word].zeros);
    tally.ones += (size_t)__builtin_popcountll(group[word].ones);
  }
  return tally;
}

COUNTS_BITS int64_t likelihood_of(const uint64_t* columns, unsigned variable,
                                  variable_set parents) {
  const size_t words = column_words(), all = words << count_of(parents);
  struct group groups[all];
  split(columns, variable, parents, groups);
  int64_t sum = 0;
  for (size_t at = 0; at < all; at += words) sum += likelihood_in(tally_of(&groups[at]));
  return sum;
}

/* The likelihood if the variable of this column joined the parents that made the groups. */
static COUNTS_BITS int64_t likelihood_with(const uint64_t* column, const struct group* group,
                                           const struct tally* tallies, size_t combinations) {
  int64_t sum = 0;
  for (const struct tally* whole = tallies; whole < tallies + combinations; whole++) {
    struct tally part = {0};
    for (size_t word = 0; word < column_words(); word++, group++) {
      part.zeros += (size_t)__builtin_popcountll(group->zeros & column[word]);
      part.ones += (size_t)__builtin_popcountll(group->ones & column[word]);
    }
    sum += likelihood_in(part) +
           likelihood_in((struct tally){whole->zeros - part.zeros, whole->ones - part.ones});
  }
  return sum;
}

static bool has_room(variable_set parents) { return count_of(parents) < learner.most_parents; }

/* `candidates` must not be empty. */
static struct move best_insertion(const uint64_t* columns, unsigned variable,
                                  const struct view* view, variable_set candidates) {
  const variable_set parents = view->parents[variable];
  const size_t words = column_words(), combinations = (size_t)1 << count_of(parents);
  struct group groups[combinations * words];
  struct tally tallies[combinations];
  split(columns, variable, parents, groups);
  for (size_t i = 0; i < combinations; i++) tallies[i] = tally_of(&groups[i * words]);
  struct move best = {.change = INSERT, .likelihood = INT64_MIN};
  for (; candidates; candidates &= candidates - 1) {
    const int64_t likelihood =
        likelihood_with(&columns[lowest(candidates) * words], groups, tallies, combinations);
    if (likelihood <= best.likelihood) continue;
    best.other = lowest(candidates);
    best.likelihood = likelihood;
  }
  /* Another parent doubles the penalty. */
  best.gain = best.likelihood - view->likelihood[variable] - penalty_of(parents);
  return best;
}

static struct move removal(const uint64_t* columns, unsigned variable, const struct view* view,
                           unsigned parent) {
  const variable_set rest = view->parents[variable] & ~only(parent);
  struct move move = {REMOVE, parent, .likelihood = likelihood_of(columns, variable, rest)};
  move.gain = move.likelihood - view->likelihood[variable] + penalty_of(rest);
  return move;
}

/* Adds the opposite edge to a removal. */
static struct move reversal(const uint64_t* columns, unsigned variable, const struct view* view,
                            struct move move) {
  const variable_set parents = view->parents[move.other];
  move.change = REVERSE;
  move.other_likelihood = likelihood_of(columns, move.other, parents | only(variable));
  move.gain += move.other_likelihood - view->likelihood[move.other] - penalty_of(parents);
  return move;
}

static struct move better(struct move first, struct move second) {
  return second.gain > first.gain ? second : first;
}

static unsigned pick(variable_set set, unsigned dice) {
  for (unsigned skip = dice % count_of(set); skip; skip--) set &= set - 1;
  return lowest(set);
}

struct move choose_move(const uint64_t* columns, const struct step* step, const struct view* view) {
  const unsigned variable = step->variable;
  const variable_set parents = view->parents[variable];
  const variable_set candidates = has_room(parents) ? ~(parents | view->descendants) : 0;
  struct move best = {.change = NONE};
  if (candidates) best = better(best, best_insertion(columns, variable, view, candidates));
  for (variable_set left = parents; left; left &= left - 1) {
    const struct move removed = removal(columns, variable, view, lowest(left));
    best = better(best, removed);
    if (!(view->remote & only(removed.other)) && has_room(view->parents[removed.other]))
      best = better(best, reversal(columns, variable, view, removed));
  }
  if (best.change != NONE || !step->kicks) return best;
  if (parents && (step->dice % 2 || !candidates))
    return removal(columns, variable, view, pick(parents, step->dice / 2));
  if (candidates)
    return best_insertion(columns, variable, view, only(pick(candidates, step->dice / 2)));
  return best;
}
