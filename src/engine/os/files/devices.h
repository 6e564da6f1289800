// The simplest files of /dev and /proc.
#pragma once

#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

#include "engine/os/files/open_file.h"
#include "engine/os/files/random_device.h"

namespace sspsim::engine {

class Device : public OpenFile {
 public:
  // Their minor numbers.
  enum class Kind : uint8_t { kNull = 3, kZero = 5, kFull = 7, kRandom = 8, kUrandom = 9 };

  Device(int flags, Kind kind, RandomDevice& random)
      : OpenFile(flags), kind_(kind), random_(random) {}

  static bool isZero(const OpenFile& file) {
    const auto* device = dynamic_cast<const Device*>(&file);
    return device != nullptr && device->kind_ == Kind::kZero;
  }

  FileStatus status() const override {
    FileStatus status{S_IFCHR | 0666, 0, raw(kind_)};
    status.special = makedev(1, raw(kind_));
    return status;
  }
  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset /*offset*/) override {
    if (kind_ == Kind::kNull) return 0;
    for (uint64_t done = 0; done < size; done += kChunkBytes) {
      const uint64_t part = std::min(size - done, kChunkBytes);
      const std::string bytes =
          kind_ >= Kind::kRandom ? random_.bytesForFile(part) : std::string(part, 0);
      thread.memory().copyOut(buffer + done, bytes.data(), part);
    }
    return size;
  }
  uint64_t write(Thread& /*thread*/, uint64_t /*buffer*/, uint64_t size,
                 Offset /*offset*/) override {
    if (kind_ == Kind::kFull) throw SyscallError{ENOSPC};
    return size;
  }
  uint64_t seek(int64_t /*offset*/, int /*whence*/) override { return 0; }
  std::shared_ptr<OpenFile> reopen(int flags) override {
    return std::make_shared<Device>(flags, kind_, random_);
  }

 private:
  static constexpr uint64_t kChunkBytes = 1 << 16;

  const Kind kind_;
  RandomDevice& random_;
};

// Its text is made when it is read from its start.
class TextFile : public SeekableFile {
 public:
  TextFile(int flags, FileStatus status, std::function<std::string()> make)
      : SeekableFile(flags), status_(status), make_(std::move(make)) {}

  FileStatus status() const override { return status_; }
  uint64_t read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) override {
    if (offset.value_or(position_) == 0 || text_.empty()) text_ = make_();
    return SeekableFile::read(thread, buffer, size, offset);
  }
  std::string linkTarget() override {
    return S_ISLNK(status_.mode) ? make_() : OpenFile::linkTarget();
  }

 private:
  uint64_t end() const override { return text_.size(); }
  void readAt(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size) override {
    if (size != 0) thread.memory().copyOut(buffer, text_.substr(offset, size).data(), size);
  }

  const FileStatus status_;
  const std::function<std::string()> make_;
  std::string text_;
};

}  // namespace sspsim::engine
