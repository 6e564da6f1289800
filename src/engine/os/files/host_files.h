// Open files that a descriptor of the host's lies behind.
#pragma once

#include "engine/os/files/host_folders.h"
#include "engine/os/files/host_inodes.h"
#include "engine/os/threads/clocks.h"

namespace sspsim::engine {

// Standard input, output or error. It does not own the descriptor, and -1 is an empty stream.
class Stream : public OpenFile {
 public:
  Stream(int flags, int host, Done beforeRead = nullptr)
      : OpenFile(flags), host_(host), beforeRead_(std::move(beforeRead)) {}

  FileStatus status() const override;
  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;

 private:
  const int host_;
  const Done beforeRead_;
};

// A file of the host's. Unless it is a regular one, it has been opened with O_PATH.
class HostFile : public OpenFile {
 public:
  struct Environment {
    HostFolders& folders;
    HostInodes& inodes;
    AddressSpace& space;
    const Clocks& clocks;
  };

  HostFile(int flags, HostDescriptor host, const Environment& environment);

  const HostDescriptor& descriptor() const { return host_; }
  FileStatus status() const override;
  void setFlags(int flags) override;
  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t seek(int64_t offset, int whence) override;
  void resize(Thread& thread, uint64_t size) override;
  void sync(Thread& /*thread*/) override {}
  std::shared_ptr<OpenFile> reopen(int flags) override;
  std::string linkTarget() override;
  std::shared_ptr<MappedFile> mapped() override;
  void changeMode(Thread& thread, mode_t mode) override;
  void changeTimes(const FileTimes& times) override;
  uint64_t bytesReady() override;
  // The guest has changed the bytes from that offset on.
  void noteChange(const Thread& thread, uint64_t from, uint64_t to = ~uint64_t{0});

 private:
  const HostDescriptor host_;
  const Environment environment_;
  const std::shared_ptr<HostInode> inode_;
};

}  // namespace sspsim::engine
