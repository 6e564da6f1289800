#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <optional>
#include <string>
#include <vector>

#include "engine/isa/syscall_abi.h"
#include "engine/os/threads/thread.h"

namespace sspsim::engine {

struct FileTimes {
  timespec accessed{}, modified{};
};

// What stat shows of a file. Nothing that differs from run to run is in it.
struct FileStatus {
  enum class Device : uint8_t { kKernel = 1, kHost, kDax };

  mode_t mode;
  uint64_t size = 0, inode = 0;
  Device device = Device::kKernel;
  FileTimes times{};
  uint64_t links = 1;
  dev_t special = 0;  // Which device it stands for.
};

// Runs a transfer in parts, which adds to its argument as it goes, and returns that. An error or a
// signal fails it only if nothing has moved.
template <typename Transfer>
uint64_t transferInParts(Transfer transfer) {
  uint64_t done = 0;
  try {
    transfer(done);
  } catch (const SyscallError&) {
    if (done == 0) throw;
  } catch (const Interrupted&) {
    if (done == 0) throw;
  }
  return done;
}

// What a descriptor leads to; its duplicates share it. A `buffer` is a guest's address. Calls throw
// SyscallError.
class OpenFile {
 public:
  // Empty for the file's own position, which the transfer then moves.
  using Offset = std::optional<uint64_t>;
  // The status flags that F_SETFL changes.
  static constexpr int kChangeableFlags = O_APPEND | O_NONBLOCK | O_NOATIME;

  explicit OpenFile(int flags)
      : flags_(flags & (O_ACCMODE | O_PATH | O_SYNC | O_DIRECTORY | kChangeableFlags)) {}
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  virtual ~OpenFile() = default;

  int flags() const { return flags_; }
  virtual void setFlags(int flags) {
    flags_ = (flags_ & ~kChangeableFlags) | (flags & kChangeableFlags);
  }
  bool readable() const { return (flags_ & O_ACCMODE) != O_WRONLY && (flags_ & O_PATH) == 0; }
  bool writable() const { return (flags_ & O_ACCMODE) != O_RDONLY && (flags_ & O_PATH) == 0; }
  // By which it was opened; empty for a pipe and its like.
  std::string& path() { return path_; }
  virtual FileStatus status() const = 0;

  // The caller has checked readable() or writable(). Each returns the bytes that it moved.
  virtual uint64_t read(Thread& /*thread*/, uint64_t /*buffer*/, uint64_t /*size*/,
                        Offset /*offset*/) {
    throw SyscallError{EINVAL};
  }
  virtual uint64_t write(Thread& /*thread*/, uint64_t /*buffer*/, uint64_t /*size*/,
                         Offset /*offset*/) {
    throw SyscallError{EINVAL};
  }
  virtual uint64_t seek(int64_t /*offset*/, int /*whence*/) { throw SyscallError{ESPIPE}; }
  virtual void resize(Thread& /*thread*/, uint64_t /*size*/) { throw SyscallError{EINVAL}; }
  // To at least that size, even if another thread resizes it meanwhile.
  virtual void grow(Thread& thread, uint64_t size) {
    if (size > status().size) resize(thread, size);
  }
  virtual void sync(Thread& /*thread*/) { throw SyscallError{EINVAL}; }
  // getdents64.
  virtual uint64_t list(Thread& /*thread*/, uint64_t /*buffer*/, uint64_t /*size*/) {
    throw SyscallError{ENOTDIR};
  }
  // Of a symbolic link that was not followed.
  virtual std::string linkTarget() { throw SyscallError{EINVAL}; }
  virtual std::shared_ptr<MappedFile> mapped() { throw SyscallError{ENODEV}; }
  virtual void changeMode(Thread& /*thread*/, mode_t /*mode*/) { throw SyscallError{EPERM}; }
  virtual void changeTimes(const FileTimes& /*times*/) { throw SyscallError{EPERM}; }
  // For /proc/self/fd: the same file with a position of its own, or null if it has none.
  virtual std::shared_ptr<OpenFile> reopen(int /*flags*/) { return nullptr; }

  // poll's bits.
  virtual uint32_t readiness() const { return POLLIN | POLLOUT; }
  // A count of the changes that would wake a thread which waits for it. Empty if it never makes one
  // wait, and then epoll refuses it.
  virtual std::optional<uint64_t> wakeUps() const { return std::nullopt; }
  // FIONREAD.
  virtual uint64_t bytesReady() { throw SyscallError{ENOTTY}; }

 private:
  int flags_;
  std::string path_;
};

// One whose position the simulated kernel keeps.
class SeekableFile : public OpenFile {
 public:
  using OpenFile::OpenFile;

  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t seek(int64_t offset, int whence) override;
  void sync(Thread& /*thread*/) override {}
  uint64_t bytesReady() override { return end() - std::min(end(), position_); }

 protected:
  virtual uint64_t end() const { return status().size; }
  // All of it lies before the end.
  virtual void readAt(Thread& /*thread*/, uint64_t /*offset*/, uint64_t /*buffer*/,
                      uint64_t /*size*/) {}
  // Without an offset, at the end. Returns where it has ended.
  virtual uint64_t writeAt(Thread& /*thread*/, Offset /*offset*/, uint64_t /*buffer*/,
                           uint64_t /*size*/) {
    throw SyscallError{EINVAL};
  }

  uint64_t position_ = 0;
};

// Its position is the number of entries that have been listed.
class OpenFolder : public SeekableFile {
 public:
  struct Entry {
    std::string name;
    uint64_t inode;
    mode_t type;  // As in st_mode.
  };

  using SeekableFile::SeekableFile;

  uint64_t read(Thread& /*thread*/, uint64_t /*buffer*/, uint64_t /*size*/,
                Offset /*offset*/) override {
    throw SyscallError{EISDIR};
  }
  uint64_t list(Thread& thread, uint64_t buffer, uint64_t size) override;

 protected:
  // Asked for whenever a listing starts.
  virtual std::vector<Entry> entries() = 0;

 private:
  std::vector<Entry> listed_;
};

}  // namespace sspsim::engine
