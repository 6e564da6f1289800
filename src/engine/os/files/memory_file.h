// Files that lie in DRAM alone: memfd_create's, and those behind shared anonymous mappings.
#pragma once

#include "engine/os/files/cached_file.h"
#include "engine/os/files/open_file.h"

namespace sspsim::engine {

class MemoryPages : public CachedFile {
 public:
  MemoryPages(std::string name, AddressSpace& space, uint64_t inode, uint64_t size = 0)
      : CachedFile(std::move(name), space), status{S_IFREG | ACCESSPERMS, size, inode} {
    status.links = 0;
  }

  uint64_t size() const override { return status.size; }
  void readPage(uint64_t offset, uint8_t* page) override {
    forEachCached(offset, offset + 1, [&](uint64_t /*offset*/, const uint8_t* bytes) {
      std::copy_n(bytes, kPageBytes, page);
    });
  }
  void resize(uint64_t size) {
    const uint64_t kept = std::min(size, status.size);
    forEachCached(kept, ~uint64_t{0}, [&](uint64_t offset, uint8_t* bytes) {
      std::fill(bytes + (std::max(offset, kept) - offset), bytes + kPageBytes, 0);
    });
    status.size = size;
  }
  // Calls visit(bytes, done, size) for each page's part of the range.
  template <typename Visit>
  void forEachPart(uint64_t offset, uint64_t size, Visit visit) {
    for (uint64_t done = 0; done < size;) {
      const uint64_t within = (offset + done) % kPageBytes;
      const uint64_t part = std::min(size - done, kPageBytes - within);
      const GuestAddr at = sharedFrame(offset + done - within) + within;
      space_.willRead(at, part);
      visit(space_.bytes(at), done, part);
      done += part;
    }
  }

  FileStatus status;
};

class MemoryFile : public SeekableFile {
 public:
  MemoryFile(int flags, std::shared_ptr<MemoryPages> pages)
      : SeekableFile(flags), pages_(std::move(pages)) {}

  FileStatus status() const override { return pages_->status; }
  void resize(Thread& /*thread*/, uint64_t size) override { pages_->resize(size); }
  std::shared_ptr<MappedFile> mapped() override { return pages_; }
  void changeMode(Thread& /*thread*/, mode_t mode) override {
    pages_->status.mode = S_IFREG | mode;
  }
  void changeTimes(const FileTimes& times) override { pages_->status.times = times; }
  std::shared_ptr<OpenFile> reopen(int flags) override {
    return std::make_shared<MemoryFile>(flags, pages_);
  }

 private:
  void readAt(Thread& thread, uint64_t offset, uint64_t buffer, uint64_t size) override {
    pages_->forEachPart(offset, size, [&](const uint8_t* bytes, uint64_t done, uint64_t part) {
      thread.memory().copyOut(buffer + done, bytes, part);
    });
  }
  uint64_t writeAt(Thread& thread, Offset offset, uint64_t buffer, uint64_t size) override {
    const uint64_t from = offset.value_or(end());
    pages_->forEachPart(from, size, [&](uint8_t* bytes, uint64_t done, uint64_t part) {
      thread.memory().copyIn(bytes, buffer + done, part);
      pages_->status.size = std::max(end(), from + done + part);
    });
    return from + size;
  }

  const std::shared_ptr<MemoryPages> pages_;
};

}  // namespace sspsim::engine
