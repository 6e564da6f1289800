#pragma once

#include <set>
#include <string>

namespace gem5 {
class ThreadContext;
}  // namespace gem5

namespace sspsim::gem5_host {

// Tells whoever started gem5 what the guest is about to read, so that a kept result can depend on
// it. A message is a path, or nothing for stdin, and then a zero byte. Any byte is the answer. A
// folder that is being listed ends with two slashes.
class InputWatch {
 public:
  // With -1 it does nothing.
  explicit InputWatch(int socket) : socket_(socket) {}

  // Call it before gem5 carries out the thread's system call.
  void before(gem5::ThreadContext* thread);

 private:
  void tell(const std::string& path);

  const int socket_;
  std::string firstFolder_;  // Paths stay relative for as long as the guest works there.
  std::set<std::string> told_;
};

}  // namespace sspsim::gem5_host
