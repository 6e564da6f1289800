#include "engine/core/pipeline.h"

#include "engine/core/branch_predictor.h"
#include "harness.h"

namespace sspsim::engine {
namespace {

using Times = std::vector<Cycle>;
using Values = std::map<std::string, uint64_t>;

Uop compute(uint8_t target, uint8_t source = kNoSource, uint8_t latency = 1) {
  return {Op::kCompute, Port::kInteger, latency, {source}, {target, kNoTarget, kNoTarget}};
}

struct Schedule {
  Schedule(const Values& values, const std::vector<Uop>& uops) {
    Pipeline pipeline{Settings(values)};
    for (const Uop& uop : uops) {
      issued.push_back(pipeline.issue(uop));
      retired.push_back(pipeline.complete(uop, issued.back() + uop.latency));
    }
  }
  Times issued, retired;
};

constexpr uint8_t kA = kFirstGpr, kB = kFirstGpr + 1, kC = kFirstGpr + 2;
const std::vector<Uop> kIndependent(6, compute(kA));

TEST_CASE("a micro-op issues when its source is ready, and independent ones pass it") {
  const Schedule schedule({}, {compute(kA, kNoSource, 10), compute(kB, kA), compute(kC)});
  CHECK(schedule.issued == Times{1, 11, 1});
  CHECK(schedule.retired == Times{12, 13, 13});
}

TEST_CASE("each width and each port limits the micro-ops of a cycle") {
  CHECK(Schedule({}, kIndependent).issued == Times{1, 1, 1, 1, 2, 2});
  for (const char* limit : {"cpu.dispatch_width", "cpu.issue_width", "cpu.integer_ports"}) {
    CHECK(Schedule({{limit, 2}}, kIndependent).issued == Times{1, 1, 2, 2, 3, 3});
  }
  CHECK(Schedule({{"cpu.retire_width", 1}}, kIndependent).retired == Times{3, 4, 5, 6, 7, 8});
}

TEST_CASE("a busy port does not hold up another") {
  const Uop store{Op::kStore, Port::kStore};
  CHECK(Schedule({}, {store, store, compute(kA)}).issued == Times{1, 2, 1});
}

TEST_CASE("a full reorder buffer stops dispatch until its oldest entry retires") {
  const Schedule schedule({{"cpu.rob_entries", 2}},
                          {compute(kA, kNoSource, 100), compute(kB), compute(kC)});
  CHECK(schedule.issued == Times{1, 1, schedule.retired[0] + 1});
}

TEST_CASE("a stalled front end delays the next micro-op") {
  Pipeline pipeline{Settings()};
  pipeline.stallUntil(50);
  CHECK(pipeline.issue(compute(kA)) == 51);
  CHECK(pipeline.now() == 50);
}

TEST_CASE("a port's use is forgotten when the window of cycles wraps round") {
  Pipeline pipeline{Settings({{"cpu.integer_ports", 1}})};
  for (Cycle start = 0; start < 5000; start += 1024) {
    pipeline.skipTo(start);
    CHECK(pipeline.issue(compute(kA)) == start + 1);
  }
}

Block blockEndingIn(Exit exit, uint64_t end) {
  Block block;
  block.exit = exit;
  block.end = end;
  block.lastPc = end - 2;
  return block;
}

TEST_CASE("the predictor learns a branch that alternates") {
  BranchPredictor predictor(1024, 64, 16);
  const Block branch = blockEndingIn(Exit::kConditional, 0x1000);
  unsigned wrong = 0;
  for (unsigned i = 0; i < 200; ++i) {
    const bool right = predictor.predictedCorrectly(branch, branch.end + i % 2);
    wrong += i >= 100 && !right ? 1 : 0;
  }
  CHECK(wrong == 0);
}

TEST_CASE("returns are predicted as deep as the return stack") {
  BranchPredictor predictor(1024, 64, 4);
  for (uint64_t depth = 1; depth <= 5; ++depth) {
    predictor.predictedCorrectly(blockEndingIn(Exit::kCall, 0x100 * depth), 0);
  }
  for (uint64_t depth = 5; depth >= 1; --depth) {
    CHECK(predictor.predictedCorrectly(blockEndingIn(Exit::kReturn, 8), 0x100 * depth) ==
          (depth > 1));
  }
}

}  // namespace
}  // namespace sspsim::engine
