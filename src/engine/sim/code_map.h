#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/os/loader/program.h"
#include "engine/os/threads/call_stack.h"

namespace sspsim::engine {

// An instruction, at the address that its file's symbols and debug information use.
struct CodePlace {
  std::string file;
  uint64_t address;
};
using Backtrace = std::vector<CodePlace>;  // Innermost first.

// Which file each range of a guest's code came from. It outlasts the run.
class CodeMap {
 public:
  CodeMap() = default;
  explicit CodeMap(const Program& program) {
    std::map<std::string, uint64_t> biases;  // A library's first page is linked at zero.
    for (const auto& [start, area] : program.space().areas()) {
      if (area.view.file == nullptr) continue;
      const std::string& file = area.view.file->name();
      if (area.view.offset == 0) biases[file] = start;
      if ((area.protection & PROT_EXEC) == 0) continue;
      byEnd_[area.end] = {start, file == program.path() ? program.elf().bias() : biases[file],
                          file};
    }
  }

  // Code that came from no file is left out.
  Backtrace resolve(const CallStack::Site& site) const {
    Backtrace places;
    for (const uint64_t pc : site) {
      const auto found = byEnd_.upper_bound(pc);
      if (found == byEnd_.end() || pc < found->second.start) continue;
      places.push_back({found->second.file, pc - found->second.bias});
    }
    return places;
  }

 private:
  struct Range {
    uint64_t start, bias;
    std::string file;
  };

  std::map<uint64_t, Range> byEnd_;
};

}  // namespace sspsim::engine
