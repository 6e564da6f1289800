#pragma once

#include <string>
#include <vector>

#include "engine/frontend/executor.h"
#include "engine/os/loader/elf_file.h"
#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

// A binary loaded into its address space, with the stack that Linux would give it.
class Program {
 public:
  static constexpr uint64_t kStackBytes = uint64_t{8} << 20;

  Program(const std::string& path, const std::vector<std::string>& arguments, uint64_t dramBytes,
          uint64_t heapBytes);

  const ElfFile& elf() const { return elf_; }
  AddressSpace& space() { return space_; }
  const AddressSpace& space() const { return space_; }
  uint64_t initialStack() const { return initialStack_; }
  // brk. Returns the break, which stays where it was unless the data segment can have that size.
  uint64_t moveBreak(uint64_t wanted, uint64_t mostBytes);

 private:
  void loadSegments();
  void buildStack(const std::vector<std::string>& arguments);
  void put(uint64_t address, const void* bytes, uint64_t size);

  const ElfFile elf_;
  AddressSpace space_;
  uint64_t initialStack_ = 0, initialBreak_ = 0, break_ = 0;
};

}  // namespace sspsim::engine
