#include "persist/flat_map.h"

#include <map>

#include "harness.h"

namespace sspsim {
namespace {

TEST_CASE("FlatMap agrees with std::map through collisions, erasures and growth") {
  for (const uint64_t keys : {7, 40, 3000}) {
    FlatMap<Line, uint64_t> flat;
    std::map<Line, uint64_t> model;
    for (uint64_t i = 1; i < 20000; ++i) {
      const Line key{mix(mix(i) % keys) >> 1};
      const uint64_t* found = flat.find(key);
      REQUIRE((found != nullptr) == (model.count(key) != 0));
      if (found != nullptr) REQUIRE(*found == model.at(key));
      if (mix(~i) % 2 == 0) {
        flat[key] += i;
        model[key] += i;
      } else {
        flat.erase(key);
        model.erase(key);
      }
      REQUIRE(flat.size() == model.size());
    }
    std::map<Line, uint64_t> visited;
    flat.forEach([&](Line key, uint64_t value) { visited[key] += value; });
    CHECK(visited == model);
    flat.clear();
    CHECK(flat.empty());
  }
}

}  // namespace
}  // namespace sspsim
