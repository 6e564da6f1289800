#include "engine/cache/hierarchy.h"

#include "harness.h"

namespace sspsim::engine {
namespace {

using Values = std::map<std::string, uint64_t>;
using Lines = std::vector<uint64_t>;
constexpr Cycle kL1Time = 4, kL2Time = 6, kL3Time = 27, kLinkTime = 20, kMemoryTime = 100;

// Each level is one set: of 2, 4 and 8 lines.
Settings tiny(Values values) {
  values.insert({{"cpu.cores", 2},
                 {"l1d.latency", kL1Time},
                 {"l2.latency", kL2Time},
                 {"l3.latency", kL3Time},
                 {"interconnect.latency", kLinkTime}});
  for (const auto& [level, ways] : {std::pair("l1d", 2), {"l2", 4}, {"l3", 8}}) {
    values.insert(
        {{level + std::string(".ways"), ways}, {level + std::string(".size"), ways * kLineBytes}});
  }
  return Settings(values);
}

// The real caches, over a memory that only records.
struct Caches : Backing {
  explicit Caches(const Values& values = {}) : hierarchy(tiny(values), stats, *this) {}

  Cycle fill(PhysAddr /*address*/, Line line, Cycle time, LineData& data) override {
    filled.push_back(raw(line));
    data = memory[raw(line)];
    return time + kMemoryTime;
  }
  void evicted(PhysAddr /*address*/, Line line, const LineData& data) override {
    written.push_back(raw(line));
    memory[raw(line)] = data;
  }

  static PhysAddr addressOf(uint64_t line) { return physical(NvAddr{line * kLineBytes}); }
  // Each access starts long after the one before.
  Hierarchy::Hit access(CoreId core, uint64_t line, bool exclusive) {
    return hierarchy.access(core, addressOf(line), Line{line}, exclusive, now += 1000);
  }
  Cycle readTime(CoreId core, uint64_t line) {
    const Cycle ready = access(core, line, false).ready;
    return ready - now;
  }
  uint64_t read(CoreId core, uint64_t line) { return access(core, line, false).copy.data[0]; }
  void write(CoreId core, uint64_t line, uint64_t value) {
    Hierarchy::Private& copy = access(core, line, true).copy;
    copy.data[0] = value;
    copy.dirty = true;
  }

  Stats stats;
  Hierarchy hierarchy;
  Cycle now = 0;
  std::map<uint64_t, LineData> memory;
  Lines filled, written;
};

TEST_CASE("an access pays for each level that it reaches") {
  Caches caches;
  CHECK(caches.readTime(0, 1) == kL1Time + kL2Time + kL3Time + kMemoryTime);
  CHECK(caches.readTime(0, 1) == kL1Time);
  for (const uint64_t line : {2, 3}) caches.read(0, line);
  CHECK(caches.readTime(0, 1) == kL1Time + kL2Time);
  for (const uint64_t line : {4, 5, 6, 7}) caches.read(0, line);
  CHECK(caches.readTime(0, 1) == kL1Time + kL2Time + kL3Time);
  CHECK(caches.filled == Lines{1, 2, 3, 4, 5, 6, 7});
}

TEST_CASE("a hit on a line that is still arriving waits for the fill") {
  Caches caches;
  const Cycle first = caches.access(0, 1, false).ready;
  CHECK(caches.hierarchy.access(0, Caches::addressOf(1), Line{1}, false, caches.now + 1).ready ==
        first);
}

TEST_CASE("misses overlap only while there are MSHRs") {
  const auto gap = [](uint64_t mshrs) {
    Caches caches({{"l1d.mshrs", mshrs}});
    const Cycle first = caches.hierarchy.access(0, Caches::addressOf(1), Line{1}, false, 0).ready;
    return caches.hierarchy.access(0, Caches::addressOf(2), Line{2}, false, 0).ready - first;
  };
  CHECK(gap(2) == 0);
  CHECK(gap(1) == kL1Time + kL2Time + kL3Time + kMemoryTime);
}

TEST_CASE("a core reads another's dirty line without memory, and a write takes its copy away") {
  Caches caches;
  caches.write(0, 1, 42);
  CHECK(caches.readTime(1, 1) == kL1Time + kL2Time + kL3Time + 2 * kLinkTime + kL2Time);
  CHECK(caches.read(1, 1) == 42);
  CHECK(caches.readTime(0, 1) == kL1Time);
  caches.write(0, 1, 43);
  CHECK(caches.read(1, 1) == 43);
  CHECK(caches.filled == Lines{1});
  CHECK(caches.written == Lines{});
}

TEST_CASE("a write-back writes a dirty line once, and only a flush removes it") {
  Caches caches;
  caches.write(0, 1, 42);
  caches.hierarchy.writeBack(Caches::addressOf(1), Copies::kKeep);
  CHECK(caches.memory[1][0] == 42);
  CHECK(caches.readTime(0, 1) == kL1Time);
  caches.hierarchy.writeBack(Caches::addressOf(1), Copies::kInvalidate);
  CHECK(caches.written == Lines{1});
  CHECK(caches.hierarchy.newest(Caches::addressOf(1)).data == nullptr);
}

TEST_CASE("a line that is moved keeps its bytes and stays dirty") {
  Caches caches;
  caches.write(0, 1, 42);
  caches.hierarchy.move(Caches::addressOf(1), Caches::addressOf(9));
  CHECK(caches.hierarchy.newest(Caches::addressOf(1)).data == nullptr);
  const Hierarchy::Newest moved = caches.hierarchy.newest(Caches::addressOf(9));
  REQUIRE(moved.dirty);
  CHECK((*moved.data)[0] == 42);
}

TEST_CASE("LRU evicts the line that was used longest ago") {
  Caches caches;
  for (const uint64_t line : {1, 2, 1, 3}) caches.read(0, line);
  CHECK(caches.readTime(0, 1) == kL1Time);
  CHECK(caches.readTime(0, 2) == kL1Time + kL2Time);
}

Values policyEverywhere(const std::string& policy, uint64_t seed) {
  const std::vector<std::string>& names = kL3.replacement.choices;
  const uint64_t index = std::find(names.begin(), names.end(), policy) - names.begin();
  return {{"l1d.replacement", index},
          {"l2.replacement", index},
          {"l3.replacement", index},
          {"sim.seed", seed}};
}

TEST_CASE("FIFO evicts the line that came first, although it has just been used") {
  Caches caches(policyEverywhere("fifo", 1));
  for (const uint64_t line : {1, 2, 1, 3}) caches.read(0, line);
  CHECK(caches.readTime(0, 2) == kL1Time);
  CHECK(caches.readTime(0, 1) == kL1Time + kL2Time);
}

TEST_CASE("a loop one line too large always misses under LRU, and by its seed under random") {
  const auto misses = [](const std::string& policy, uint64_t seed) {
    Caches caches(policyEverywhere(policy, seed));
    for (uint64_t i = 0; i < 900; ++i) caches.read(0, i % 9);
    return caches.filled;
  };
  CHECK(misses("lru", 1).size() == 900);
  CHECK(misses("random", 1).size() < 450);
  CHECK(misses("random", 1) == misses("random", 1));
  CHECK(misses("random", 1) != misses("random", 2));
}

TEST_CASE("under every policy, each core reads the newest value") {
  for (const std::string& policy : kL3.replacement.choices) {
    Caches caches(policyEverywhere(policy, 1));
    std::map<uint64_t, uint64_t> newest;
    for (uint64_t i = 1; i < 5000; ++i) {
      const uint64_t line = mix(i) % 20;
      const CoreId core = mix(~i) % 2;
      if (mix(i) >> 63 != 0) {
        caches.write(core, line, newest[line] = i);
      } else {
        REQUIRE(caches.read(core, line) == newest[line]);
      }
    }
    caches.hierarchy.writeBackAll();
    for (const auto& [line, value] : newest) CHECK(caches.memory[line][0] == value);
  }
}

}  // namespace
}  // namespace sspsim::engine
