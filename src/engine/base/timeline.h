#pragma once

#include <optional>
#include <string>
#include <vector>

#include "persist/parameters.h"
#include "persist/types.h"

namespace sspsim::engine {

// What the cores, the controller and the banks did in one window of time.
class Timeline {
 public:
  struct Span {
    std::string track, name;
    Cycle start, end;  // From the start of the measured region.
    Line line;         // The heap line that it concerns, if any.
    std::optional<NvAddr> written;
  };

  explicit Timeline(const Settings& settings);

  // The first measured region begins: what came before it is dropped.
  void restart(Cycle origin);
  bool covers(Cycle start) const { return start >= origin_ && start - origin_ - from_ < length_; }
  // For a start that is covered.
  void add(std::string track, std::string name, Cycle start, Cycle end, Line line = kNoLine,
           std::optional<NvAddr> written = {});
  std::vector<Span> take() { return std::move(spans_); }

 private:
  const Cycle from_, length_;
  Cycle origin_ = 0;
  bool restarted_ = false;
  std::vector<Span> spans_;
};

}  // namespace sspsim::engine
