#pragma once

#include <string>

#include "engine/os/loader/program.h"
#include "engine/os/threads/call_stack.h"

namespace sspsim::engine {

// Tells when a thread is inside libpmemobj, whose logs and records are not the program's data.
class LibraryCalls {
 public:
  explicit LibraryCalls(const Program& program) : program_(program) {}

  bool inside(const CallStack& calls) {
    return calls.anyFrame([this](const CallStack::Frame& frame) {
      return isLibrarys(frame.callee) || isLibrarys(frame.call);
    });
  }

 private:
  bool isLibrarys(uint64_t pc) {
    if (const bool* known = known_.find(pc)) return *known;
    const ElfFile::Symbol* function = program_.elf().functionAt(pc);
    if (function != nullptr) return known_[pc] = function->name.rfind("pmemobj_", 0) == 0;
    const auto* found = program_.space().areaAt(pc);
    const MappedFile* file = found != nullptr ? found->second.view.file.get() : nullptr;
    return known_[pc] = file != nullptr && file->name().find("/libpmemobj.so") != std::string::npos;
  }

  const Program& program_;
  FlatMap<uint64_t, bool> known_;
};

}  // namespace sspsim::engine
