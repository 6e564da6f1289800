#include "model.h"

#include <inttypes.h>

#include "../common/harness.h"

variable_set model_ancestors(const struct model* model, unsigned variable) {
  variable_set ancestors = model->parents[variable];
  for (variable_set done = 0; done != ancestors;) {
    const unsigned next = lowest(ancestors & ~done);
    done |= only(next);
    ancestors |= model->parents[next];
  }
  return ancestors;
}

static struct view view_of(const struct model* model, const uint64_t* columns, unsigned variable) {
  struct view view = {.descendants = only(variable)};
  for (unsigned other = 0; other < VARIABLES; other++) {
    const variable_set ancestors = model_ancestors(model, other);
    const bool is_parent = model->parents[variable] & only(other);
    if (ancestors & only(variable)) view.descendants |= only(other);
    if (is_parent) view.remote |= ancestors;
    if (!is_parent && other != variable) continue;
    view.parents[other] = model->parents[other];
    view.likelihood[other] = likelihood_of(columns, other, model->parents[other]);
  }
  return view;
}

void model_perform(struct model* model, const uint64_t* columns, const struct step* step) {
  static const char* const names[] = {"no change", "an insertion", "a removal", "a reversal"};
  const struct view view = view_of(model, columns, step->variable);
  const struct move move = choose_move(columns, step, &view);
  CHECK(step->change == move.change && step->other == move.other,
        "a step of variable %u in network %" PRIu32 " should be another: %s", step->variable,
        step->network, names[move.change]);
  if (move.change != NONE) model->parents[step->variable] ^= only(move.other);
  if (move.change == REVERSE) model->parents[move.other] |= only(step->variable);
}
