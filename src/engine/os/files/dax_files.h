// The DAX folder and its files, as descriptors lead to them.
#pragma once

#include "engine/os/files/dax.h"
#include "engine/os/files/file_guard.h"
#include "engine/os/files/open_file.h"

namespace sspsim::engine {

class DaxFile : public SeekableFile {
 public:
  DaxFile(int flags, Dax& dax, const FileGuards& guards, Dax::Handle file)
      : SeekableFile(flags), dax_(dax), guards_(guards), file_(std::move(file)) {}

  // Null if it is another kind of file.
  static Dax::Handle behind(const OpenFile& file);

  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  uint64_t write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override;
  void resize(Thread& thread, uint64_t size) override;
  void sync(Thread& thread) override { dax_.sync(thread, *file_); }
  FileStatus status() const override;

 private:
  Dax& dax_;
  const FileGuards& guards_;
  const Dax::Handle file_;
};

// Its position is the next slot of the table to list.
class DaxFolder : public SeekableFile {
 public:
  DaxFolder(int flags, const Dax& dax) : SeekableFile(flags), dax_(dax) {}

  static bool is(const OpenFile& file) { return dynamic_cast<const DaxFolder*>(&file) != nullptr; }

  uint64_t read(Thread& /*thread*/, uint64_t /*buffer*/, uint64_t /*size*/,
                Offset /*offset*/) override {
    throw SyscallError{EISDIR};
  }
  uint64_t list(Thread& thread, uint64_t buffer, uint64_t size) override;
  FileStatus status() const override { return {S_IFDIR | 0777, 0, 1}; }

 private:
  const Dax& dax_;
};

}  // namespace sspsim::engine
