#pragma once

#include <memory>
#include <optional>
#include <string>

#include "engine/crash/common/report.h"
#include "engine/crash/states/history.h"

namespace sspsim::engine {

// A recorded run, with a way to judge its states by starting a guest on them.
class Trial {
 public:
  // Runs the guest until it exits, and returns its status. Throws RunFailed if it fails or hangs.
  using RunToExit = std::function<int()>;

  virtual ~Trial() = default;

  virtual const History& history() const = 0;
  // The last that can be judged.
  virtual uint64_t lastPoint() const { return history().points(); }
  // For a judge that expects different things at different points: moves on to one, or back.
  // Returns whether what it expects has changed.
  virtual bool seek(uint64_t /*point*/) { return false; }
  // Before the guest starts. Returns false if none of its code is to run.
  virtual bool prepare(Simulation& /*simulation*/) { return true; }
  // Returns what is wrong with the state that the simulation has been given, or nothing.
  virtual std::string judge(Simulation& simulation, const RunToExit& runToExit) = 0;

  // The rest is for a heap that has passed, at the current point.
  virtual std::optional<RecoveryCost> timeRecovery(LineStore /*heap*/) { return std::nullopt; }
  // Records the start of another run on it. What goes wrong in that is added to the report.
  virtual std::unique_ptr<Trial> runOn(LineStore heap, const std::vector<Cut>& cuts,
                                       SearchReport& report) = 0;
};

}  // namespace sspsim::engine
