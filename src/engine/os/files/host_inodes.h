#pragma once

#include <map>
#include <memory>

#include "engine/os/files/cached_file.h"
#include "engine/os/files/host_descriptor.h"
#include "engine/os/files/open_file.h"

namespace sspsim::engine {

// A host's file as its mappings see it.
class HostPages : public CachedFile {
 public:
  HostPages(std::string name, AddressSpace& space, HostDescriptor host)
      : CachedFile(std::move(name), space), host_(std::move(host)), size_(host_.status().st_size) {}

  uint64_t size() const override { return size_; }
  void readPage(uint64_t offset, uint8_t* page) override {
    if (::pread(host_.get(), page, kPageBytes, static_cast<off_t>(offset)) >= 0) return;
    throw RunFailed("cannot read " + name() + ": " + std::strerror(errno));
  }
  // After the guest has written to it, or resized it.
  void refresh(uint64_t from, uint64_t to) {
    size_ = host_.status().st_size;
    forEachCached(from, to, [&](uint64_t offset, uint8_t* page) {
      std::fill_n(page, kPageBytes, 0);
      readPage(offset, page);
    });
  }

 private:
  const HostDescriptor host_;
  uint64_t size_;
};

// What the guest sees of a host's file in place of what would differ from run to run.
struct HostInode {
  uint64_t number;
  std::optional<FileTimes> times{};  // On the guest's clock, once it has changed the file.
  std::weak_ptr<HostPages> pages{};
};

// Numbers the host's files in the order in which the guest meets them.
class HostInodes {
 public:
  std::shared_ptr<HostInode> of(const struct stat& status) {
    std::shared_ptr<HostInode>& inode = inodes_[{status.st_dev, status.st_ino}];
    if (inode == nullptr) inode = std::make_shared<HostInode>(HostInode{++latest_});
    return inode;
  }
  // For a new file, since the host may have given it the number of a removed one.
  void forget(const struct stat& status) { inodes_.erase({status.st_dev, status.st_ino}); }

 private:
  std::map<std::pair<dev_t, ino_t>, std::shared_ptr<HostInode>> inodes_;
  uint64_t latest_ = 1;
};

}  // namespace sspsim::engine
