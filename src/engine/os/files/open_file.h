#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "engine/isa/syscall_abi.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

// What stat shows of a file. Nothing that differs between hosts or runs, such as a time, is in it.
struct FileStatus {
  mode_t mode;
  uint64_t size, inode;
};

// What a descriptor leads to; its duplicates share it. A `buffer` is a guest's address. Calls throw
// SyscallError, and by default answer as a terminal does.
class OpenFile {
 public:
  // Empty for the file's own position, which the transfer then moves.
  using Offset = std::optional<uint64_t>;

  explicit OpenFile(int flags) : flags_(flags & (O_ACCMODE | O_APPEND)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  virtual ~OpenFile() = default;

  int flags() const { return flags_; }
  bool readable() const { return (flags_ & O_ACCMODE) != O_WRONLY; }
  bool writable() const { return (flags_ & O_ACCMODE) != O_RDONLY; }

  // The caller has checked readable() or writable(). Each returns the bytes that it moved.
  virtual uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) = 0;
  virtual uint64_t write(Thread& /*thread*/, uint64_t /*buffer*/, uint64_t /*size*/,
                         Offset /*offset*/) {
    throw SyscallError{EBADF};
  }
  virtual uint64_t seek(int64_t /*offset*/, int /*whence*/) { throw SyscallError{ESPIPE}; }
  virtual void resize(Thread& /*thread*/, uint64_t /*size*/) { throw SyscallError{EINVAL}; }
  virtual void sync(Thread& /*thread*/) {}
  // getdents64.
  virtual uint64_t list(Thread& /*thread*/, uint64_t /*buffer*/, uint64_t /*size*/) {
    throw SyscallError{ENOTDIR};
  }
  // A stream passes for a terminal wherever it goes. glibc then buffers it by line, so what a guest
  // printed before a fault is not lost.
  virtual FileStatus status() const { return {S_IFCHR | 0620, 0, 0}; }

 private:
  const int flags_;
};

// One whose position the simulated kernel keeps.
class SeekableFile : public OpenFile {
 public:
  using OpenFile::OpenFile;

  uint64_t seek(int64_t offset, int whence) override {
    if (whence < SEEK_SET || whence > SEEK_END) throw SyscallError{EINVAL};
    const uint64_t position = std::array<uint64_t, 3>{0, position_, end()}[whence] + offset;
    if (static_cast<int64_t>(position) < 0) throw SyscallError{EINVAL};
    return position_ = position;
  }

 protected:
  virtual uint64_t end() const { return status().size; }

  uint64_t position_ = 0;
};

}  // namespace sspsim::engine
