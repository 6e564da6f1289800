#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <utility>

#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {

// Passes a failure of the host's call on to the guest.
template <typename Result>
Result checked(Result result) {
  if (result < 0) throw SyscallError{errno};
  return result;
}

// Owns a file descriptor of the host's.
class HostDescriptor {
 public:
  // Takes what the host's open returned.
  explicit HostDescriptor(int opened) : number_(checked(opened)) {}
  HostDescriptor(HostDescriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  ~HostDescriptor() {
    if (number_ >= 0) ::close(number_);
  }

  int get() const { return number_; }
  // It leads to the file, wherever that has moved.
  std::string link() const { return "/proc/self/fd/" + std::to_string(number_); }
  struct stat status() const {
    struct stat result{};
    checked(::fstat(number_, &result));
    return result;
  }

 private:
  int number_;
};

}  // namespace sspsim::engine
