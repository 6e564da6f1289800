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
                      "marks none. `--skip` sets it."};
const Parameter kMeasure{"sim.measure",
                         Kind::kCount,
                         0,
                         {0, kMost},
                         "Instructions in that region, after which the run stops; zero for all the "
                         "rest. `--measure` sets it."};
const Parameter kWarmUp{"sim.skip_warmup",
                        Kind::kCount,
                        10000000,
                        {0, kMost},
                        "The last of the skipped instructions that are timed, to warm the caches. "
                        "Those before are not, until the program starts a thread."};

}  // namespace

InstructionWindow::InstructionWindow(const Settings& settings, const GuestClock& clock,
                                     MeasuredRegion& region, UntimedSetup& setup, RunLoop& runLoop,
                                     Remarks& remarks)
    : skip_(settings[kSkip]),
      measure_(settings[kMeasure]),
      cores_(settings[kCores]),
      settings_(settings),
      clock_(clock),
      region_(region),
      setup_(setup),
      runLoop_(runLoop),
      remarks_(remarks),
      state_(isSet(settings) ? State::kSkipping : State::kNone) {}

bool InstructionWindow::isSet(const Settings& settings) {
  return settings[kSkip] != 0 || settings[kMeasure] != 0;
}

void InstructionWindow::startRun(const Thread& first) {
  if (state_ == State::kNone) return;
  edge_ = skip_ - std::min(skip_, settings_[kWarmUp]);
  state_ = State::kFastForwarding;
  if (edge_ != 0) setup_.begin(first);
}

unsigned InstructionWindow::blocksToEdge(unsigned most) const {
  return std::clamp<uint64_t>((edge_ - std::min(edge_, instructions())) / kLongBlock / cores_, 1,
                              most);
}

void InstructionWindow::check(Thread& thread) {
  if (instructions() >= edge_ && state_ == State::kFastForwarding) {
    if (thread.section().untimed) return;
    setup_.end(thread);
    state_ = State::kSkipping;
    edge_ = skip_;
  }
  if (instructions() < edge_) return;
  const State reached = state_;
  thread.fence();
  if (state_ != reached) return;  // Another thread has come to the edge meanwhile.
  if (state_ == State::kSkipping) {
    state_ = State::kMeasuring;
    edge_ = measure_ != 0 ? instructions() + measure_ : ~uint64_t{0};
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
  if (state_ == State::kFastForwarding || state_ == State::kSkipping) {
    throw RunFailed("the program ended after " + std::to_string(instructions()) +
                    " instructions, before the measured region began: lower --skip");
  }
  if (state_ == State::kMeasuring && measure_ != 0 && instructions() < edge_) {
    remarks_.add("the program ended " + std::to_string(edge_ - instructions()) +
                 " instructions short of --measure");
  }
}

}  // namespace sspsim::engine
