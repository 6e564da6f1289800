// Each design under the mock host: loads read the newest store, no core is left asleep, and at any
// moment recovery finds every acknowledged section whole, and the others whole or absent.
#include <set>

#include "harness.h"
#include "mock_host.h"

namespace sspsim::test {
namespace {

constexpr unsigned kTestCores = 3, kPages = 7, kSectionsEach = 25, kSeeds = 12;

class PlainIo : public RecoveryIo {
 public:
  explicit PlainIo(LineStore nvram) : nvram_(std::move(nvram)) {}
  const LineData& read(NvAddr address) override { return nvram_.read(raw(address)); }
  void write(NvAddr address, const LineData& data) override { nvram_.at(raw(address)) = data; }
  void barrier() override {}

 private:
  LineStore nvram_;
};

Settings smallMachine(unsigned seed) {
  const uint64_t bits = mix(seed + 1);
  const auto either = [bits](unsigned bit, uint64_t a, uint64_t b) {
    return (bits >> bit & 1) != 0 ? a : b;
  };
  return Settings({{"cpu.cores", kTestCores},
                   {"sim.check", 1},
                   {"nvram.size", 256 * kMiB},
                   {"nvram.domain", seed % 3},
                   {"tlb.entries", 2},
                   {"ssp.write_set_entries", either(0, 2, 4)},
                   {"ssp.spare_slots", either(1, 0, 2)},
                   {"ssp.journal_size", either(2, 128, 512)},
                   {"ssp.journal_packing", either(3, 0, 1)},
                   {"ssp.consolidation", either(4, 0, 1)},
                   {"ssp.l3_entries", 4},
                   {"undo.log_size", either(5, kKiB, 8 * kKiB)},
                   {"redo.log_size", either(5, kKiB / 2, 4 * kKiB)},
                   {"redo.buffer_entries", 2},
                   {"redo.commit_records", either(6, 1, 4)}});
}

class Stress {
 public:
  Stress(const std::string& design, unsigned seed)
      : settings_(smallMachine(seed)),
        host_(design, settings_, seed),
        atomic_(DesignInfo::named(design).parts.atomic),
        recovery_(DesignInfo::named(design).parts.createRecovery(settings_)) {}

  void run() {
    for (unsigned turn = 0; finished_ < kTestCores; ++turn) {
      const CoreId core = host_.below(kTestCores);
      if (!host_.asleep[core]) {
        // A wake() during the request counts.
        host_.asleep[core] = true;
        if (advance(core)) host_.asleep[core] = false;
      }
      if (host_.below(8) == 0) host_.evictAny();
      const bool stepped = host_.step();
      const auto asleep = std::count(host_.asleep.begin(), host_.asleep.end(), true);
      REQUIRE((stepped || asleep < kTestCores || finished_ == kTestCores));
      if (turn % 61 == 0) audit();
    }
    host_.finish();
    audit();
    CHECK(host_.hardware.nvram().idle());
    CHECK(host_.stats[kTransactions] == commits_);
  }

 private:
  enum class Step : uint8_t { kPlan, kBegin, kStore, kClose, kLoad, kFinished };
  struct Core {
    Step step = Step::kPlan;
    unsigned sections = 0;
    std::vector<Line> lines;  // Locked, so no other core stores to them.
    size_t stored = 0;
    uint64_t value = 0;
    bool aborts = false;
    Line wanted{};
  };

  Line anyLine(unsigned offsets) {
    // Page 0 holds the software log's count.
    return lineOf(Page{1 + host_.below(kPages)}, host_.below(offsets));
  }

  void plan(Core& state) {
    const bool wide = host_.below(6) == 0;
    const Page page = pageOf(anyLine(1));
    for (unsigned i = wide ? 50 : 1 + host_.below(5); i > 0; --i) {
      const Line line = wide ? lineOf(page, i) : anyLine(4);
      if (locked_.insert(line).second) state.lines.push_back(line);
    }
    state.stored = 0;
    state.value = ++values_;
    state.aborts = atomic_ && host_.below(5) == 0;
    state.wanted = anyLine(4);
  }

  // False if the core must wait.
  bool advance(CoreId core) {
    Core& state = cores_[core];
    switch (state.step) {
      case Step::kPlan:
        plan(state);
        state.step = Step::kBegin;
        return true;
      case Step::kBegin:
        if (!host_.hardware.ring(core, SSP_BELL_BEGIN, 0).open) return false;
        state.step = Step::kStore;
        return true;
      case Step::kStore:
        if (state.stored == state.lines.size()) {
          state.step = Step::kClose;
          state.aborts |= host_.hardware.overflowed(core);
          return true;
        }
        if (!host_.store(core, state.lines[state.stored], {state.value})) return false;
        newest_[state.lines[state.stored++]] = state.value;
        return true;
      case Step::kClose:
        return close(core);
      case Step::kLoad: {
        LineData data{};
        if (!host_.load(core, state.wanted, data)) return false;
        REQUIRE(data[0] == newest_[state.wanted]);
        state.step = ++state.sections < kSectionsEach ? Step::kPlan : Step::kFinished;
        finished_ += state.step == Step::kFinished ? 1 : 0;
        return state.step == Step::kPlan;
      }
      default:
        return false;
    }
  }

  bool close(CoreId core) {
    Core& state = cores_[core];
    for (const Line line : state.lines) newest_[line] = state.aborts ? acked_[line] : state.value;
    if (!host_.hardware.ring(core, state.aborts ? SSP_BELL_ABORT : SSP_BELL_END, 0).open) {
      return false;
    }
    for (const Line line : std::exchange(state.lines, {})) {
      acked_[line] = newest_[line];
      locked_.erase(line);
    }
    commits_ += state.aborts ? 0 : 1;
    state.step = Step::kLoad;
    return true;
  }

  void audit() {
    host_.hardware.design().audit();
    if (!atomic_) return;
    PlainIo io(host_.survivors());
    const RecoveredHeap heap = recoverHeap(*recovery_, host_.hardware.layout(), io);
    std::map<Line, uint64_t> expected = acked_;
    for (const Core& state : cores_) {
      const bool inDoubt = state.step == Step::kClose && !state.aborts && !state.lines.empty();
      const bool landed = inDoubt && heap.read(state.lines[0])[0] == state.value;
      for (const Line line : state.lines) expected[line] = landed ? state.value : expected[line];
    }
    for (const auto& [line, value] : expected) REQUIRE(heap.read(line)[0] == value);
  }

  const Settings settings_;
  MockHost host_;
  const bool atomic_;
  const std::unique_ptr<Recovery> recovery_;
  std::array<Core, kTestCores> cores_;
  std::set<Line> locked_;
  std::map<Line, uint64_t> newest_, acked_;
  uint64_t values_ = 0, commits_ = 0;
  unsigned finished_ = 0;
};

void stress(const std::string& design) {
  for (unsigned seed = 0; seed < kSeeds; ++seed) Stress(design, seed).run();
}

TEST_CASE("ssp under a host that reorders") { stress("ssp"); }
TEST_CASE("undo under a host that reorders") { stress("undo"); }
TEST_CASE("redo under a host that reorders") { stress("redo"); }
TEST_CASE("redo-async under a host that reorders") { stress("redo-async"); }
TEST_CASE("none under a host that reorders") { stress("none"); }

}  // namespace
}  // namespace sspsim::test
