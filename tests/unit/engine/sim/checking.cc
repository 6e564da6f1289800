// The checking mode fails when something is wrong.
#include <filesystem>

#include "engine/sim/simulation.h"
#include "harness.h"
#include "mock_host.h"

namespace sspsim::test {
namespace {

template <typename Body>
bool failsWith(const std::string& words, Body body) {
  try {
    body();
  } catch (const RunFailed& error) {
    return std::string(error.what()).find(words) != std::string::npos;
  }
  return false;
}

class Sound : public Design {
 public:
  using Design::Design;
  Admission firstStore(CoreId /*core*/, Line /*line*/) override { return Admission::kAdmitted; }
  void commit(CoreId /*core*/, const std::vector<Line>& /*lines*/, Done done) override { done(); }
  void abort(CoreId /*core*/, const std::vector<Line>& /*lines*/, Done done) override { done(); }
};

class LosesEvictions : public Sound {
 public:
  using Sound::Sound;
  void evicted(Line /*line*/, NvAddr /*cachedAs*/, const LineData& /*data*/) override {}
};

class CachesTheWrongSide : public Sound {
 public:
  using Sound::Sound;
  NvAddr locate(Line line) const override { return Sound::locate(line) + kPageBytes; }
};

template <typename Concrete>
int swapUnder(uint64_t cacheBytes) {
  const auto build = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const engine::Guest guest{{build / "workloads/sps", {"--size", "2000", "--tx", "500"}},
                            {-1, -1, -1}};
  const Settings settings(
      {{"sim.check", 1}, {"l1d.size", kKiB}, {"l2.size", 2 * kKiB}, {"l3.size", cacheBytes}});
  return engine::Simulation(guest, {{makeDesign<Concrete>, nullptr, {}}}, settings, {})
      .run(nullptr)
      .exitStatus;
}

TEST_CASE("checking passes a sound design") { CHECK(swapUnder<Sound>(4 * kKiB) == 0); }

TEST_CASE("checking catches a stale load") {
  CHECK(failsWith("through the simulated caches", [] { swapUnder<LosesEvictions>(4 * kKiB); }));
}

TEST_CASE("checking catches lost bytes that no load saw") {
  CHECK(failsWith("at exit, NVRAM differs", [] { swapUnder<LosesEvictions>(16 * kMiB); }));
}

TEST_CASE("checking asserts I1") {
  CHECK(failsWith("I1", [] { swapUnder<CachesTheWrongSide>(16 * kMiB); }));
}

TEST_CASE("checking asserts I2") {
  std::array<LineData, 2> bytes{};
  engine::HeapView heap(bytesOf(bytes[0]), 2, true);
  const engine::GuestAddr first{engine::kPersistentBase};
  heap.ringing(0, SSP_BELL_BEGIN, 0, false);
  heap.willStore(0, first, kWordBytes, 1);
  heap.willStore(1, first + kLineBytes, kWordBytes, 1);
  CHECK(failsWith("I2", [&] { heap.willStore(1, first + kWordBytes, kWordBytes, 1); }));
}

TEST_CASE("checking asserts I3") {
  MockHost host("ssp", Settings({{"sim.check", 1}}), 1);
  host.hardware.ring(0, SSP_BELL_BEGIN, 0);
  while (!host.store(0, Line{0}, {1})) host.finish();
  CHECK(failsWith("I3", [&] { host.hardware.evicted(Line{0}, NvAddr{0}, {1}); }));
}

TEST_CASE("checking asserts I4") {
  MockHost host("ssp", Settings({{"sim.check", 1}}), 1);
  host.hardware.design().audit();
  const NvAddr entry = host.hardware.layout().entryOf(Page{0});
  host.hardware.nvram().array().at(raw(entry))[0] = Layout::encodeEntry(Frame{1});
  CHECK(failsWith("I4", [&] { host.hardware.design().audit(); }));
}

}  // namespace
}  // namespace sspsim::test
