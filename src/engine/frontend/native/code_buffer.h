#pragma once

#include <csignal>
#include <vector>

#include "engine/base/lazy_array.h"

namespace sspsim::engine {

// Executable memory for translated code. While it lives, an exception that such code raises on this
// host thread, such as a division by zero, is noted in its context and sent to its recovery.
class CodeBuffer {
 public:
  CodeBuffer();
  CodeBuffer(const CodeBuffer&) = delete;
  CodeBuffer& operator=(const CodeBuffer&) = delete;
  ~CodeBuffer();

  // Nothing is ever removed, since a suspended thread may be in it. Throws GuestError when full.
  uint8_t* add(const std::vector<uint8_t>& code);

 private:
  static void onSignal(int signal, siginfo_t* info, void* interrupted);

  LazyArray<uint8_t> bytes_;
  size_t used_;
  CodeBuffer* older_;
};

}  // namespace sspsim::engine
