#include "engine/crash/software/inspection.h"

#include <algorithm>
#include <set>

#include "engine/crash/software/isolation.h"
#include "engine/modules/pmo/objects.h"
#include "engine/modules/runtime/notes.h"

namespace sspsim::engine {
namespace {

constexpr size_t kProbedSizes = 4, kProbesOfEach = 4;

struct InspectionOver : std::exception {};

// A snapshot may be taken after the guest has asked for its role, though not after it has
// recovered.
class InspectedRole : public RuntimeObserver {
 public:
  host_role role() override { return HOST_INSPECT; }
  void asked(Thread& /*thread*/, host_request& /*request*/) override { throw InspectionOver(); }
};

// Each step is done by the guest, and then judged here. Judging one may add others.
class Inspector : public InspectedRole {
 public:
  Inspector(Simulation& simulation, const ExpectedState& expected, InspectionResult& result)
      : simulation_(simulation), expected_(expected), result_(result) {
    result.contents = expected.contents;
  }

  void asked(Thread& thread, host_request& request) override {
    thread_ = &thread;
    if (steps_.empty()) {
      result_.recovery = simulation_.get<Notes>().openCost();
      simulation_.get<GuestClock>().setTimed(false);
      if (request.c != 0) blocksInUse_ = request.c - 1;
      findRoot();
      resolveDependent();
    } else {
      const Step done = std::move(steps_.front());
      steps_.pop_front();
      done.judge(request.c);
    }
    if (steps_.empty()) finish();
    request = {request.question, steps_.front().a, steps_.front().b, 0, steps_.front().step};
  }

  bool recovered() const { return thread_ != nullptr; }

 private:
  struct Step {
    host_step step;
    uint64_t a, b;
    std::function<void(uint64_t)> judge;
  };

  [[noreturn]] void fail(std::string violation) {
    result_.violation = std::move(violation);
    throw InspectionOver();
  }

  [[noreturn]] void finish() {
    const uint64_t most = result_.contents.mostBlocksInUse();
    if (!blocksInUse_ || *blocksInUse_ <= most) throw InspectionOver();
    fail("recovery leaks " + std::to_string(*blocksInUse_ - most) +
         " block(s): " + std::to_string(*blocksInUse_) + " are in use, and the program has " +
         std::to_string(most));
  }

  void read(uint64_t address, uint64_t size, std::function<void(const std::string&)> judge) {
    steps_.push_back(
        {HOST_STEP_READ, address, size, [this, size, judge = std::move(judge)](uint64_t copy) {
           std::string bytes(size, 0);
           thread_->memory().copyIn(bytes.data(), copy, size);
           judge(bytes);
         }});
  }

  void findRoot() {
    const std::optional<Contents::Range> known = expected_.contents.root();
    if (!known) return;
    const Contents::Range root = *known;
    steps_.push_back({HOST_STEP_ROOT_SIZE, 0, 0, [this, root](uint64_t size) {
                        if (size < root.size) fail("the root is lost");
                      }});
    steps_.push_back({HOST_STEP_ROOT, 0, root.size, [this, root](uint64_t address) {
                        if (address != root.address) fail("the root is at " + hex(address));
                      }});
  }

  void resolveDependent() {
    std::vector<const Transaction*> all, dependent;
    for (const auto& [thread, transaction] : expected_.inDoubt) {
      if (changesAnything(transaction)) all.push_back(&transaction);
    }
    for (auto one = all.begin(); one != all.end(); ++one) {
      const bool independent =
          std::none_of(all.begin(), one, [&](auto* other) { return follows(**one, *other); }) &&
          std::none_of(one + 1, all.end(), [&](auto* other) { return follows(*other, **one); });
      (independent ? independent_ : dependent).push_back(*one);
    }
    const DependentTransactions& group = group_.emplace(result_.contents, dependent);
    const std::vector<Contents::Range> ranges = group.ranges(HOST_MOST_READ);
    if (ranges.empty()) {
      independent_ = all;
      resolveNextIndependent();
      return;
    }
    for (size_t i = 0; i + 1 < ranges.size(); ++i) {
      read(ranges[i].address, ranges[i].size,
           [this](const std::string& found) { dependentBytes_ += found; });
    }
    read(
        ranges.back().address, ranges.back().size,
        [this, &group, dependent](const std::string& found) {
          const std::optional<std::vector<bool>> whole = group.resolve(dependentBytes_ + found);
          if (!whole) {
            fail("of " + std::to_string(dependent.size()) +
                 " transactions that were committing, one is neither whole nor absent, or is there "
                 "without one that it follows");
          }
          for (size_t i = 0; i < dependent.size(); ++i) {
            if ((*whole)[i]) result_.contents.apply(*dependent[i]);
          }
          resolveNextIndependent();
        });
  }

  // One byte tells which way any other transaction in doubt went. The comparison then holds it to
  // that.
  void resolveNextIndependent() {
    Contents& contents = result_.contents;
    while (resolved_ < independent_.size()) {
      const Transaction& transaction = *independent_[resolved_++];
      if (const std::optional<Contents::Byte> byte = contents.distinguishingByte(transaction)) {
        read(byte->address, 1, [&, value = byte->value](const std::string& found) {
          if (found[0] == value) contents.apply(transaction);
          (found[0] == value ? whole_ : absent_).push_back(&transaction);
          resolveNextIndependent();
        });
        return;
      }
      contents.applyUnseen(transaction);
    }
    compare();
    probeAllocator();
  }

  void compare() {
    for (const auto& [start, block] : result_.contents.blocks()) {
      for (uint64_t offset = 0; offset < block.bytes.size(); offset += HOST_MOST_READ) {
        const uint64_t size = std::min<uint64_t>(HOST_MOST_READ, block.bytes.size() - offset);
        read(start + offset, size,
             [this, start = start, &block = block, offset](const std::string& found) {
               for (size_t i = 0; i < found.size(); ++i) {
                 if (found[i] == block.bytes[offset + i] || !block.known[offset + i]) continue;
                 fail(describe(start + offset + i, found[i], block.bytes[offset + i]));
               }
             });
      }
    }
  }

  std::string describe(uint64_t address, uint8_t found, uint8_t expected) const {
    const auto writes = [&](const Transaction* transaction) {
      return std::any_of(transaction->begin(), transaction->end(), [&](const Operation& write) {
        return write.kind == Operation::kWrite && address - write.address < write.size;
      });
    };
    const bool inDoubt = std::any_of(whole_.begin(), whole_.end(), writes) ||
                         std::any_of(absent_.begin(), absent_.end(), writes);
    return "the byte at logical " + hex(address) + " is " + hex(found) + ", not " + hex(expected) +
           (inDoubt ? ": a transaction that was committing is neither whole nor absent"
                    : ", which the acknowledged transactions left there");
  }

  void probeAllocator() {
    const Contents& contents = result_.contents;
    std::set<uint64_t> sizes;
    for (const auto& [start, block] : contents.blocks()) {
      const bool isRoot = contents.root() && contents.root()->address == start;
      if (!isRoot && sizes.size() < kProbedSizes) sizes.insert(block.bytes.size());
    }
    for (const uint64_t size : sizes) {
      const auto judge = [this, &contents, size](uint64_t block) {
        if (block != 0 && contents.overlap({block, size})) {
          fail("after recovery rt_alloc gives out " + hex(block) + ", which is in use");
        }
      };
      steps_.insert(steps_.end(), kProbesOfEach, {HOST_STEP_ALLOC, 0, size, judge});
    }
  }

  Simulation& simulation_;
  const ExpectedState& expected_;
  InspectionResult& result_;
  Thread* thread_ = nullptr;
  std::deque<Step> steps_;
  size_t resolved_ = 0;
  std::optional<uint64_t> blocksInUse_;  // After recovery, if the runtime can tell.
  std::optional<DependentTransactions> group_;
  std::string dependentBytes_;
  std::vector<const Transaction*> independent_, whole_, absent_;
};

}  // namespace

bool prepareInspection(Simulation& simulation) {
  static InspectedRole role;
  simulation.get<Notes>().observe(&role);
  return simulation.services().find<Objects>() == nullptr;
}

InspectionResult inspect(Simulation& simulation, const ExpectedState& expected,
                         const Trial::RunToExit& runToExit) {
  InspectionResult result;
  Inspector inspector(simulation, expected, result);
  if (!prepareInspection(simulation)) {
    simulation.replaceProgram([&](Thread& thread) {
      result.objects = expected.objects;
      result.violation = inspectObjects(simulation.services(), thread, result.objects);
      result.recovery = simulation.recoveryCost();
      throw InspectionOver();
    });
  }
  simulation.get<Notes>().observe(&inspector);
  std::string failure;
  try {
    failure = GuestExited(runToExit()).what();
  } catch (const InspectionOver&) {
    return result;
  } catch (const RunFailed& error) {
    failure = error.what();
  } catch (const BadInput& error) {
    failure = error.what();
  }
  result.violation =
      (inspector.recovered() ? "the recovered pool cannot be used: " : "recovery failed: ") +
      failure;
  return result;
}

}  // namespace sspsim::engine
