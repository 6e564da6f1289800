#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

namespace sspsim::engine {

// An x86-64 executable, or the dynamic linker that one names.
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

  // Throws BadInput for anything else. One that is position-independent is placed at `base`.
  explicit ElfFile(const std::string& path, uint64_t base = 0x400000);

  const std::vector<uint8_t>& bytes() const { return bytes_; }
  uint64_t bias() const { return bias_; }
  // The dynamic linker's path; empty if it is static.
  const std::string& interpreter() const { return interpreter_; }
  bool hasExecutableStack() const { return executableStack_; }
  // Its notes say that it, or the C library in it, needs x86-64-v3 or more.
  bool needsV3() const { return needsV3_; }
  // It defines the symbol sspsim_baseline, as the bundled workloads do.
  bool asksForBaseline() const { return asksForBaseline_; }

  const std::vector<Segment>& segments() const { return segments_; }
  const uint8_t* contents(const Segment& segment) const {
    return bytes_.data() + segment.fileOffset;
  }
  uint64_t entry() const { return entry_; }
  uint64_t headersAddress() const { return headersAddress_; }
  uint64_t headerCount() const { return headerCount_; }

  // "0x401234 (main+0x14)"
  std::string describe(uint64_t address) const;
  const std::vector<Symbol>& functions() const { return symbols_; }
  // Null if no function's symbol covers the address.
  const Symbol* functionAt(uint64_t address) const;
  bool startsVariable(uint64_t address) const { return variables_.count(address) != 0; }
  static std::string nameOf(const Symbol& symbol);
  // Null unless all of the range is code in the file.
  const uint8_t* code(uint64_t address, uint64_t bytes) const;

 private:
  template <typename T>
  T read(uint64_t offset) const;
  std::string readString(uint64_t offset) const;
  void readSegments();
  void readProperties(uint64_t offset, uint64_t bytes);
  void readSymbols();

  std::string path_, interpreter_;
  bool executableStack_ = false, needsV3_ = false, asksForBaseline_ = false;
  std::vector<uint8_t> bytes_;
  uint64_t bias_ = 0, entry_ = 0, headersAddress_ = 0, headerCount_ = 0;
  std::vector<Segment> segments_;
  std::vector<Symbol> symbols_;
  std::set<uint64_t> variables_;
};

}  // namespace sspsim::engine
