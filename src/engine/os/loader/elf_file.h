#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sspsim::engine {

// A static x86-64 executable.
class ElfFile {
 public:
  struct Segment {
    uint64_t address, bytes, fileOffset, fileBytes;
    unsigned protection;  // PROT_ bits.
  };

  struct Symbol {
    uint64_t address, bytes;
    std::string name;
  };

  // Throws BadInput for anything else.
  explicit ElfFile(const std::string& path);

  const std::vector<Segment>& segments() const { return segments_; }
  const uint8_t* contents(const Segment& segment) const {
    return bytes_.data() + segment.fileOffset;
  }
  uint64_t entry() const { return entry_; }
  uint64_t headersAddress() const { return headersAddress_; }
  uint64_t headerCount() const { return headerCount_; }

  // "0x401234 (main+0x14)"
  std::string describe(uint64_t address) const;
  // Null if no function's symbol covers the address.
  const Symbol* functionAt(uint64_t address) const;
  static std::string nameOf(const Symbol& symbol);
  // Null unless all of the range is code in the file.
  const uint8_t* code(uint64_t address, uint64_t bytes) const;

 private:
  template <typename T>
  T read(uint64_t offset) const;
  void readSegments();
  void readSymbols();

  std::string path_;
  std::vector<uint8_t> bytes_;
  uint64_t bias_ = 0, entry_ = 0, headersAddress_ = 0, headerCount_ = 0;
  std::vector<Segment> segments_;
  std::vector<Symbol> symbols_;
};

}  // namespace sspsim::engine
