#include "check.h"

#include <inttypes.h>
#include <stdlib.h>

#include "../common/census.h"
#include "../common/random.h"
#include "records.h"

static variable_set read_list(const struct relative* at, uint64_t number) {
  variable_set set = 0;
  for (struct relative copy; at; at = copy.next) {
    visit_node(at, sizeof copy);
    copy = READ(*at);
    CHECK(copy.variable < VARIABLES, "an edge of network %" PRIu64 " is out of range", number);
    CHECK(set >> copy.variable == 0, "a list of network %" PRIu64 " is out of order", number);
    set |= only((unsigned)copy.variable);
  }
  return set;
}

static void read_edges(const struct network* network, uint64_t number, struct model* model) {
  variable_set implied[VARIABLES] = {0};
  for (unsigned i = 0; i < VARIABLES; i++) {
    const struct variable variable = READ(network->variables[i]);
    model->parents[i] = read_list(variable.kin[PARENTS], number);
    for (variable_set left = read_list(variable.kin[CHILDREN], number); left; left &= left - 1)
      implied[lowest(left)] |= only(i);
  }
  for (unsigned i = 0; i < VARIABLES; i++) {
    CHECK(count_of(model->parents[i]) <= learner.most_parents,
          "a variable of network %" PRIu64 " has too many parents", number);
    CHECK(!(model_ancestors(model, i) & only(i)), "network %" PRIu64 " has a cycle", number);
  }
  CHECK(!memcmp(implied, model->parents, sizeof implied),
        "the parents and children of network %" PRIu64 " disagree", number);
}

static void check_scores(const struct network* network, uint64_t number,
                         const struct model* model) {
  int64_t score = 0;
  for (unsigned i = 0; i < VARIABLES; i++) {
    const int64_t likelihood = likelihood_of(columns_of(number), i, model->parents[i]);
    CHECK(READ(network->variables[i].likelihood) == likelihood,
          "variable %u of network %" PRIu64 " has the wrong likelihood", i, number);
    score += likelihood - penalty_of(model->parents[i]);
  }
  CHECK(READ(network->score) == score, "network %" PRIu64 " has the wrong score", number);
}

struct model* read_networks(const struct network* networks, uint64_t count) {
  struct model* models = volatile_array(count, sizeof *models);
  begin_census();
  for (uint64_t number = 0; number < count; number++) {
    read_edges(&networks[number], number, &models[number]);
    check_scores(&networks[number], number, &models[number]);
  }
  end_census();
  return models;
}

void compare_and_report(const struct network* networks, const struct model* models,
                        uint64_t count) {
  struct model* found = read_networks(networks, count);
  uint64_t edges = 0, digest = 0;
  for (uint64_t number = 0; number < count; number++) {
    for (unsigned i = 0; i < VARIABLES; i++) {
      const variable_set parents = models[number].parents[i];
      CHECK(found[number].parents[i] == parents,
            "the parents of variable %u in network %" PRIu64 " should be %#" PRIx32, i, number,
            parents);
      edges += count_of(parents);
      digest = scramble(digest + parents);
    }
  }
  free(found);
  report(edges, digest);
}
