#include <vector>

#include "harness.h"

namespace {

TEST_CASE("a comparison that fails keeps both of its values") {
  const harness::Verdict numbers = harness::Capture{} <= 2 + 2 == 5;
  CHECK_FALSE(numbers.passed);
  CHECK(numbers.values == "4 == 5");

  const harness::Verdict lists = harness::Capture{} <= std::vector{1, 2} > std::vector{3};
  CHECK_FALSE(lists.passed);
  CHECK(lists.values == "{1, 2} > {3}");
}

}  // namespace
