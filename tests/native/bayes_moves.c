/* Climbs with the learner of bayes, and compares each move with every legal one, scored record by
 * record in floating point. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../workloads/bayes/learner.h"
#include "../../workloads/common/random.h"

#define WORDS 2
#define RECORDS (WORDS * WORD_RECORDS)
#define TOLERANCE 0.05 /* Bits. */

static uint64_t columns[VARIABLES * WORDS];
static variable_set parents[VARIABLES];

static void require(bool condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

static unsigned value_of(unsigned variable, unsigned record) {
  return columns[variable * WORDS + record / WORD_RECORDS] >> record % WORD_RECORDS & 1;
}

static double local_score(unsigned variable, variable_set set) {
  double counts[1 << MAX_PARENTS][2] = {{0}};
  for (unsigned record = 0; record < RECORDS; record++) {
    unsigned combination = 0;
    for (variable_set left = set; left; left &= left - 1)
      combination = 2 * combination + value_of(lowest(left), record);
    counts[combination][value_of(variable, record)]++;
  }
  double score = 0;
  for (unsigned i = 0; i < 1u << count_of(set); i++) {
    score -= log2(RECORDS) / 2;
    for (unsigned value = 0; value < 2; value++)
      if (counts[i][value])
        score += counts[i][value] * log2(counts[i][value] / (counts[i][0] + counts[i][1]));
  }
  return score;
}

static variable_set ancestors_of(unsigned variable) {
  variable_set found = parents[variable];
  for (variable_set known = 0; known != found;) {
    known = found;
    for (variable_set left = known; left; left &= left - 1) found |= parents[lowest(left)];
  }
  return found;
}

/* A second call undoes it. */
static void toggle(enum change change, unsigned variable, unsigned other) {
  parents[variable] ^= only(other);
  if (change == REVERSE) parents[other] ^= only(variable);
}

/* Minus infinity if the move is not legal. */
static double gain_of(enum change change, unsigned variable, unsigned other) {
  if (change == NONE) return 0;
  if ((change == INSERT) == (bool)(parents[variable] & only(other))) return -INFINITY;
  double gain = -local_score(variable, parents[variable]) - local_score(other, parents[other]);
  toggle(change, variable, other);
  gain += local_score(variable, parents[variable]) + local_score(other, parents[other]);
  if (ancestors_of(variable) & only(variable) ||
      count_of(parents[variable]) > learner.most_parents ||
      count_of(parents[other]) > learner.most_parents)
    gain = -INFINITY;
  toggle(change, variable, other);
  return gain;
}

static struct view view_of(unsigned variable) {
  struct view view = {.descendants = only(variable)};
  for (unsigned other = 0; other < VARIABLES; other++) {
    view.parents[other] = parents[other];
    view.likelihood[other] = likelihood_of(columns, other, parents[other]);
    if (ancestors_of(other) & only(variable)) view.descendants |= only(other);
    if (parents[variable] & only(other)) view.remote |= ancestors_of(other);
  }
  return view;
}

int main(void) {
  learner = (struct learner){RECORDS, 3};
  tabulate_logarithms();
  for (uint64_t i = 0; i < VARIABLES * WORDS; i++) {
    const uint64_t noise = scramble(i) & scramble(i + 1000) & scramble(i + 2000);
    columns[i] =
        i < 8 * WORDS ? scramble(i) : (columns[i - 8 * WORDS] & columns[i - 5 * WORDS]) ^ ~noise;
  }
  struct random random = random_stream(1, 0);
  unsigned made[REVERSE + 1] = {0};
  for (unsigned i = 0; i < 1000; i++) {
    const struct step step = {.variable = (uint8_t)random_below(&random, VARIABLES),
                              .dice = (uint16_t)random_below(&random, 1000),
                              .kicks = i % 2};
    const struct view view = view_of(step.variable);
    const struct move move = choose_move(columns, &step, &view);
    double best = 0;
    for (enum change change = INSERT; change <= REVERSE; change++)
      for (unsigned other = 0; other < VARIABLES; other++)
        best = fmax(best, gain_of(change, step.variable, other));
    const double gain = gain_of(move.change, step.variable, move.other);
    require(fabs(ldexp((double)move.gain, -FRACTION_BITS) - gain) < TOLERANCE,
            "a move is illegal, or has another gain");
    require(gain > best - TOLERANCE || (step.kicks && best < TOLERANCE), "another move is better");
    if (move.change != NONE) toggle(move.change, step.variable, move.other);
    made[move.change]++;
  }
  require(made[NONE] && made[INSERT] && made[REMOVE] && made[REVERSE], "a kind of move is missing");
  puts("ok");
  return 0;
}
