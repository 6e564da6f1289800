#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/isa/decoder.h"
#include "engine/os/loader/elf_file.h"
#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

// A binary loaded into its address space, with the stack that Linux would give it.
class Program {
 public:
  static constexpr uint64_t kStackTop = 0x7ffffffff000, kStackBytes = uint64_t{8} << 20;

  Program(const std::string& path, const std::vector<std::string>& arguments, uint64_t dramBytes,
          uint64_t heapBytes);

  // Decodes on first use.
  Block& blockAt(uint64_t pc, uint32_t size) {
    Block*& recent = recent_[pc % recent_.size()];
    if (recent == nullptr || recent->pc != pc || recent->translatedBytes != size)
      recent = &find(pc, size);
    return *recent;
  }
  // Each address at which the bytes could be the opcode of a cache-line flush or an RTM
  // instruction.
  std::vector<uint64_t> possibleTraps() const;

  const ElfFile elf;
  AddressSpace space;
  uint64_t initialStack = 0, initialBreak = 0;

 private:
  void loadSegments();
  void buildStack(const std::vector<std::string>& arguments);
  void put(uint64_t address, const void* bytes, uint64_t size);
  Block& find(uint64_t pc, uint32_t size);

  Decoder decoder_;
  FlatMap<uint64_t, std::unique_ptr<Block>> blocks_;
  std::array<Block*, 4096> recent_{};
};

}  // namespace sspsim::engine
