#pragma once

#include <cstdio>
#include <memory>
#include <vector>

#include "persist/line_store.h"

namespace sspsim {

// Numbered pages at the end of a file, laid out so that they can be mapped. Every process that maps
// them shares those that it does not write. docs/reference/formats.md has the format.
class PageFile {
 public:
  struct Damaged {
    bool truncated;
  };

  // From the file's position, which is a whole word. `sum` is the checksum of what lies before.
  // False if a write has failed.
  static bool write(std::FILE* file, uint64_t sum, const LineStore& pages);
  // Reads and checks all of it, from `offset`. It keeps a descriptor of its own. Throws Damaged.
  PageFile(int descriptor, uint64_t offset, uint64_t sum);
  PageFile(const PageFile&) = delete;
  PageFile& operator=(const PageFile&) = delete;

  // One more than the last page's number.
  uint64_t end() const { return runs_.empty() ? 0 : runs_.back().first + runs_.back().count; }
  // Puts its pages from `first` up to `end` in a private mapping of the caller's, which starts with
  // page `first`. The other pages of that stay as they are.
  void place(uint64_t first, uint64_t end, uint8_t* mapping) const;
  // The store borrows every page, and keeps the file mapped.
  void lendTo(LineStore& store) const;

 private:
  struct Run {
    uint64_t first, count;
  };

  void read(uint64_t offset, void* to, uint64_t bytes) const;

  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::vector<Run> runs_;
  uint64_t start_ = 0, pages_ = 0;
};

}  // namespace sspsim
