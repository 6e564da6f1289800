#include "network.h"

#include "../common/replay.h"

static variable_set kin_of(const struct network* network, unsigned variable, enum kin kin) {
  variable_set set = 0;
  for (const struct relative* at = READ(network->variables[variable].kin[kin]); at;) {
    const struct relative copy = READ(*at);
    set |= only((unsigned)copy.variable);
    at = copy.next;
  }
  return set;
}

/* These variables, and all their ancestors or all their descendants. */
static variable_set reach(const struct network* network, variable_set start, enum kin kin) {
  variable_set seen = start;
  for (variable_set waiting = start; waiting;) {
    const variable_set fresh = kin_of(network, lowest(waiting), kin) & ~seen;
    seen |= fresh;
    waiting = (waiting & (waiting - 1)) | fresh;
  }
  return seen;
}

static void look_around(const struct network* network, unsigned variable, struct view* view) {
  const variable_set parents = kin_of(network, variable, PARENTS);
  view->parents[variable] = parents;
  view->likelihood[variable] = READ(network->variables[variable].likelihood);
  variable_set grandparents = 0;
  for (variable_set left = parents; left; left &= left - 1) {
    const unsigned parent = lowest(left);
    view->parents[parent] = kin_of(network, parent, PARENTS);
    view->likelihood[parent] = READ(network->variables[parent].likelihood);
    grandparents |= view->parents[parent];
  }
  view->remote = reach(network, grandparents, PARENTS);
  view->descendants = reach(network, only(variable), CHILDREN);
}

/* The link that leads to this variable, or would. */
static struct relative** seek(struct relative** link, unsigned variable) {
  for (struct relative* at; (at = READ(*link)) && READ(at->variable) < variable;) link = &at->next;
  return link;
}

static void add_relative(struct relative** list, unsigned variable) {
  struct relative **link = seek(list, variable), *block = tx_alloc(sizeof *block);
  const struct relative fresh = {READ(*link), variable};
  WRITE(*block, fresh);
  WRITE(*link, block);
}

static void drop_relative(struct relative** list, unsigned variable) {
  struct relative **link = seek(list, variable), *block = READ(*link);
  WRITE(*link, READ(block->next));
  tx_free(block);
}

static void add_edge(struct network* network, unsigned parent, unsigned child) {
  add_relative(&network->variables[child].kin[PARENTS], parent);
  add_relative(&network->variables[parent].kin[CHILDREN], child);
}

static void drop_edge(struct network* network, unsigned parent, unsigned child) {
  drop_relative(&network->variables[child].kin[PARENTS], parent);
  drop_relative(&network->variables[parent].kin[CHILDREN], child);
}

void start_variable(struct network* network, const uint64_t* columns, unsigned variable,
                    variable_set parents) {
  for (variable_set left = parents; left; left &= left - 1)
    add_edge(network, lowest(left), variable);
  const int64_t likelihood = likelihood_of(columns, variable, parents);
  WRITE(network->variables[variable].likelihood, likelihood);
  WRITE(network->score, READ(network->score) + likelihood - penalty_of(parents));
}

static void climb(struct network* network, const uint64_t* columns, struct step* step) {
  struct view view;
  look_around(network, step->variable, &view);
  const struct move move = choose_move(columns, step, &view);
  step->change = (uint8_t)move.change;
  step->other = (uint8_t)move.other;
  if (move.change == NONE) return;
  if (move.change == INSERT)
    add_edge(network, move.other, step->variable);
  else
    drop_edge(network, move.other, step->variable);
  if (move.change == REVERSE) {
    add_edge(network, step->variable, move.other);
    WRITE(network->variables[move.other].likelihood, move.other_likelihood);
  }
  WRITE(network->variables[step->variable].likelihood, move.likelihood);
  WRITE(network->score, READ(network->score) + move.gain);
}

void perform(struct network* network, const uint64_t* columns, struct step* step) {
  TX_BEGIN();
  climb(network, columns, step);
  record_timestamp();
  TX_END();
}
