#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/os/loader/elf_file.h"
#include "engine/os/memory/address_space.h"

namespace sspsim::engine {

struct Command {
  std::string binary;
  std::vector<std::string> arguments;
  std::vector<std::string> environment{};  // Each is KEY=VALUE.
  // The absolute path at which the guest finds itself, if it is dynamically linked. An installed
  // program, such as Python, looks for its own files from there. A static one is given only its
  // name, so that its stats do not depend on where it lies.
  std::string installedAs{};
};

// A binary loaded into its address space, with its dynamic linker if it has one, and with the stack
// that Linux would give it.
class Program {
 public:
  static constexpr uint64_t kStackBytes = uint64_t{8} << 20, kLargestStack = uint64_t{1} << 30;
  static constexpr uint64_t kHighestMapping = AddressSpace::kTop - kLargestStack - 2 * kStackBytes;

  // `locate` gives the file to open for a path of the guest's, and may be empty.
  Program(const Command& command, const std::function<std::string(const std::string&)>& locate,
          uint64_t dramBytes, uint64_t heapBytes);

  const ElfFile& elf() const { return elf_; }
  // The binary's, with its links resolved.
  const std::string& path() const { return path_; }
  // As the guest is given them.
  const std::vector<std::string>& arguments() const { return arguments_; }
  const std::vector<std::string>& environment() const { return environment_; }
  AddressSpace& space() { return space_; }
  const AddressSpace& space() const { return space_; }
  uint64_t start() const { return start_; }
  uint64_t initialStack() const { return initialStack_; }
  bool isInBreak(uint64_t address) const { return address >= initialBreak_ && address < break_; }
  // An address of code, with its symbol or its library.
  std::string describe(uint64_t address) const;

  // brk. Returns the break, which stays where it was unless the data segment can have that size.
  uint64_t moveBreak(uint64_t wanted, uint64_t mostBytes, Pager* supplier);
  // Lets the first thread's stack be that large, or kLargestStack.
  void growStack(uint64_t bytes);

 private:
  // With `reserved`, its code takes the first frames of DRAM.
  void load(const ElfFile& elf, const std::string& name, bool reserved);
  void buildStack(uint64_t interpreterBase);
  void put(uint64_t address, const void* bytes, uint64_t size);

  const ElfFile elf_;
  std::optional<ElfFile> interpreter_;
  const std::string path_;
  std::vector<std::string> arguments_, environment_;
  AddressSpace space_;
  uint64_t start_, initialStack_ = 0, stackBytes_ = kStackBytes, initialBreak_ = 0, break_ = 0;
};

}  // namespace sspsim::engine
