#pragma once

#include <algorithm>
#include <string>
#include <vector>

namespace sspsim::engine {

// What the user should hear of a run, however it ends: chiefly calls that failed here and would not
// have on Linux. Each is kept once.
class Remarks {
 public:
  void add(const std::string& text) {
    if (all_.size() < kMost && std::find(all_.begin(), all_.end(), text) == all_.end()) {
      all_.push_back(text);
    }
  }
  const std::vector<std::string>& all() const { return all_; }

 private:
  static constexpr size_t kMost = 64;

  std::vector<std::string> all_;
};

}  // namespace sspsim::engine
