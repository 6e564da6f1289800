// The DAX folder and its files, as paths and descriptors lead to them.
#pragma once

#include "engine/os/files/dax.h"
#include "engine/os/files/file_guard.h"
#include "engine/os/files/volume.h"
#include "engine/os/threads/clocks.h"

namespace sspsim::engine {

class DaxFile : public SeekableFile {
 public:
  struct Environment {
    Dax& dax;
    const FileGuards& guards;
    const AddressSpace& space;
    const Clocks& clocks;
  };

  DaxFile(int flags, const Environment& environment, Dax::Handle file)
      : SeekableFile(flags), environment_(environment), file_(std::move(file)) {}

  // Null if it is another kind of file.
  static Dax::Handle behind(const OpenFile& file);

  FileStatus status() const override;
  void resize(Thread& thread, uint64_t size) override { changeSize(thread, size, true); }
  void grow(Thread& thread, uint64_t size) override {
    if (size > file_->size) changeSize(thread, size, false);
  }
  std::shared_ptr<OpenFile> reopen(int flags) override {
    return std::make_shared<DaxFile>(flags, environment_, file_);
  }
  void sync(Thread& thread) override { environment_.dax.sync(thread, *file_); }
  std::shared_ptr<MappedFile> mapped() override;
  void changeMode(Thread& thread, mode_t mode) override {
    environment_.dax.setMode(thread, *file_, mode);
  }
  void changeTimes(const FileTimes& times) override { file_->times = times; }

 private:
  void changeSize(Thread& thread, uint64_t size, bool mayShrink);
  void readAt(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size) override {
    environment_.dax.read(thread, *file_, offset, buffer, size);
  }
  uint64_t writeAt(Thread& thread, Offset offset, uint64_t buffer, uint64_t size) override;

  const Environment environment_;
  const Dax::Handle file_;
};

class DaxVolume : public Volume {
 public:
  DaxVolume(const DaxFile::Environment& environment, Remarks& remarks)
      : environment_(environment), remarks_(remarks) {}

  std::shared_ptr<OpenFile> open(Thread& thread, const std::string& path, int flags,
                                 mode_t mode) override;
  void remove(Thread& thread, const std::string& path, bool folder) override;
  void rename(Thread& thread, const std::string& from, const std::string& to) override;
  void makeFolder(Thread& /*thread*/, const std::string& path, mode_t /*mode*/) override {
    remarks_.add("the folder " + path + " was refused: /pmem holds only files");
    throw SyscallError{EPERM};
  }

 private:
  // Empty for the folder itself.
  std::string nameOf(const std::string& path) const;

  const DaxFile::Environment environment_;
  Remarks& remarks_;
};

}  // namespace sspsim::engine
