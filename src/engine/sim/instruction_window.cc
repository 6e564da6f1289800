#include "engine/sim/instruction_window.h"

#include <algorithm>

namespace sspsim::engine {
namespace {

constexpr uint64_t kMost = uint64_t{1} << 62;
const Parameter kSkip{"sim.skip",
                      Kind::kCount,
                      0,
                      {0, kMost},
                      "Instructions, of all threads, before the measured region of a program that "
                      "marks none. They are simulated, and warm the caches. `--skip` sets it."};
const Parameter kMeasure{"sim.measure",
                         Kind::kCount,
                         0,
                         {0, kMost},
                         "Instructions in that region, after which the run stops; zero for all the "
                         "rest. `--measure` sets it."};

// Few blocks are longer.
constexpr uint64_t kLongBlock = 64;

}  // namespace

InstructionWindow::InstructionWindow(const Settings& settings, const Stats& stats,
                                     const GuestClock& clock, MeasuredRegion& region,
                                     RunLoop& runLoop, Remarks& remarks)
    : skip_(settings[kSkip]),
      measure_(settings[kMeasure]),
      cores_(settings[kCores]),
      stats_(stats),
      clock_(clock),
      region_(region),
      runLoop_(runLoop),
      remarks_(remarks),
      state_(isSet(settings) ? State::kSkipping : State::kNone) {}

bool InstructionWindow::isSet(const Settings& settings) {
  return settings[kSkip] != 0 || settings[kMeasure] != 0;
}

std::optional<uint64_t> InstructionWindow::instructionsLeft() const {
  if (state_ != State::kSkipping && (state_ != State::kMeasuring || measure_ == 0)) return {};
  const uint64_t edge = state_ == State::kSkipping ? skip_ : measure_;
  return edge - std::min(edge, stats_[kInstructions]);
}

unsigned InstructionWindow::blocksToEdge(unsigned most) const {
  const std::optional<uint64_t> left = instructionsLeft();
  return left ? std::clamp<uint64_t>(*left / kLongBlock / cores_, 1, most) : most;
}

void InstructionWindow::check(Thread& thread) {
  if (instructionsLeft() != 0 || !clock_.timed()) return;
  const State reached = state_;
  thread.fence();
  if (state_ != reached) return;  // Another thread has come to the edge meanwhile.
  if (state_ == State::kSkipping) {
    state_ = State::kMeasuring;
    return region_.open(thread.now());
  }
  state_ = State::kOver;
  region_.close(thread.now());
  runLoop_.exit({0, thread.now()});
}

void InstructionWindow::refuseMark() const {
  if (state_ == State::kNone) return;
  throw BadInput("this program marks its own measured region, so drop --skip and --measure");
}

void InstructionWindow::programEnds() const {
  const std::string ran = std::to_string(stats_[kInstructions]);
  if (state_ == State::kSkipping) {
    throw RunFailed("the program ended after " + ran +
                    " instructions, before the measured region began: lower --skip");
  }
  if (state_ == State::kMeasuring && measure_ != 0) {
    remarks_.add("the program ended " + ran + " instructions into the measured region, short of " +
                 std::to_string(measure_));
  }
}

}  // namespace sspsim::engine
