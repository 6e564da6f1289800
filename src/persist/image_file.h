#pragma once

#include <map>
#include <string>

#include "persist/page_file.h"

namespace sspsim {

// An image's header, and the file around it. Every later version must read the earlier ones.
struct ImageFile {
  static constexpr uint64_t kVersion = 3;

  static ImageFile read(const std::string& path, LineStore& bytes);
  static ImageFile readHeader(const std::string& path);
  // In place: see ImageDraft.
  void write(const std::string& path, const LineStore& bytes) const;

  // The name of the binary that saved it. Version 1 has none.
  std::string program;
  // Both are empty in a clean image.
  std::string design;
  std::map<std::string, uint64_t> geometry;
  // What `read` has lent the bytes from. Null before version 3.
  std::shared_ptr<const PageFile> pages{};
};

}  // namespace sspsim
