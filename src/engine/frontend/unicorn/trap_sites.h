#pragma once

#include <algorithm>
#include <vector>

#include "engine/frontend/executor.h"

namespace sspsim::engine {

// Unicorn ignores flushes and has no RTM, so each such instruction needs a code hook. These are the
// addresses at which the program's bytes could be the opcode of one.
class TrapSites {
 public:
  explicit TrapSites(const std::vector<FrontEnd::Code>& code) {
    for (const auto& [address, bytes, size] : code) {
      for (uint64_t i = 0; i + 2 < size; ++i) {
        if (couldTrap(bytes[i], bytes[i + 1], bytes[i + 2])) opcodes_.push_back(address + i);
      }
    }
  }

  size_t size() const { return opcodes_.size(); }
  // Whether an instruction that starts here lies in a site's range.
  bool covers(uint64_t pc) const {
    const auto next = std::lower_bound(opcodes_.begin(), opcodes_.end(), pc);
    return next != opcodes_.end() && *next - pc <= kMostPrefixes;
  }
  // Calls visit(number, first, last) for each site in [start, end), with the addresses at which its
  // instruction may begin. Those ranges do not overlap.
  template <typename Visit>
  void forEachIn(uint64_t start, uint64_t end, Visit visit) const {
    for (size_t i = std::lower_bound(opcodes_.begin(), opcodes_.end(), start) - opcodes_.begin();
         i < opcodes_.size() && opcodes_[i] < end; ++i) {
      visit(i, std::max(i != 0 ? opcodes_[i - 1] + 1 : 0, opcodes_[i] - kMostPrefixes),
            opcodes_[i]);
    }
  }

 private:
  static constexpr uint64_t kMostPrefixes = 4;

  static bool couldTrap(uint8_t a, uint8_t b, uint8_t c) {
    const bool flush = a == 0x0f && b == 0xae && c < 0xc0 && (c & 0x30) == 0x30;
    const bool xabortOrXbegin = (a == 0xc6 || a == 0xc7) && b == 0xf8;
    const bool xendOrXtest = a == 0x0f && b == 0x01 && (c == 0xd5 || c == 0xd6);
    return flush || xabortOrXbegin || xendOrXtest;
  }

  std::vector<uint64_t> opcodes_;
};

}  // namespace sspsim::engine
