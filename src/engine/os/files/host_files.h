// Open files that a descriptor of the host's lies behind.
#pragma once

#include "engine/os/files/open_file.h"

namespace sspsim::engine {

// Standard input, output or error; or /dev/null, if the descriptor is -1. It does not own that.
class Stream : public OpenFile {
 public:
  Stream(int flags, int host, Done beforeRead = nullptr)
      : OpenFile(flags), host_(host), beforeRead_(std::move(beforeRead)) {}

  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;

 private:
  const int host_;
  const Done beforeRead_;
};

// A regular file of the host's. It owns the descriptor.
class HostFile : public OpenFile {
 public:
  HostFile(int flags, int host) : OpenFile(flags), host_(host) {}
  ~HostFile() override { ::close(host_); }

  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t seek(int64_t offset, int whence) override;
  void resize(Thread& thread, uint64_t size) override;
  FileStatus status() const override;

 private:
  const int host_;
};

}  // namespace sspsim::engine
