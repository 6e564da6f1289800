#pragma once

#include <memory>
#include <stdexcept>
#include <string>

#include "engine/base/addresses.h"

namespace sspsim::engine {

// A file, as its mappings see it. An offset is that of a page which begins below its size.
class MappedFile {
 public:
  explicit MappedFile(std::string name) : name_(std::move(name)) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  virtual ~MappedFile() = default;

  const std::string& name() const { return name_; }
  virtual uint64_t size() const = 0;
  // Into a page of zeros. It takes no simulated time.
  virtual void readPage(uint64_t offset, uint8_t* page) = 0;
  // The frame that every shared mapping reaches.
  virtual GuestAddr sharedFrame(uint64_t /*offset*/) {
    throw std::logic_error(name_ + " has no shared frames");
  }

 private:
  const std::string name_;
};

struct FileView {
  std::shared_ptr<MappedFile> file;  // Null for none.
  uint64_t offset = 0;
  bool shared = false;  // Otherwise each page is copied at its first use.
};

}  // namespace sspsim::engine
