// `unit_tests` runs every case, `unit_tests NAME` runs one, and `unit_tests --list` names them.
#include "harness.h"

#include <cstdio>

namespace {
int checks = 0;
int failures = 0;

void Run(const std::string& name, void (*body)()) {
  const int checks_before = checks;
  const int failures_before = failures;
  try {
    body();
    harness::Check({checks > checks_before, ""}, "the case checks something", __FILE__, __LINE__);
  } catch (const harness::Abandon&) {
    std::printf("stopped at the failed REQUIRE\n");
  } catch (const std::exception& error) {
    std::printf("uncaught exception: %s\n", error.what());
    ++failures;
  }
  std::printf("%s: %s\n", failures == failures_before ? "ok" : "FAILED", name.c_str());
}
}  // namespace

bool harness::Check(const Verdict& verdict, const char* expression, const char* file, int line) {
  ++checks;
  if (!verdict.passed) {
    ++failures;
    std::printf("%s:%d: failed: %s\n", file, line, expression);
    if (!verdict.values.empty()) std::printf("  values: %s\n", verdict.values.c_str());
  }
  return verdict.passed;
}

int main(int argc, char** argv) {
  const std::string wanted = argc > 1 ? argv[1] : "";
  if (wanted == "--list") {
    for (const auto& [name, body] : harness::Cases()) std::printf("%s\n", name.c_str());
    return 0;
  }
  for (const auto& [name, body] : harness::Cases()) {
    if (wanted.empty() || wanted == name) Run(name, body);
  }
  if (checks == 0 && failures == 0) std::printf("no case matches '%s'\n", wanted.c_str());
  return checks > 0 && failures == 0 ? 0 : 1;
}
