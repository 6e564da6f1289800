// Needs no unwind tables or frame pointers: a word on the stack counts as a return address if the
// instruction before it calls the function found last. A stale word can name an earlier caller.
#include "engine/os/loader/backtrace.h"

namespace sspsim::engine {
namespace {

constexpr uint8_t kCall = 0xe8, kJump = 0xe9;
constexpr uint64_t kBranchBytes = 5, kLargestFrame = 2048;
constexpr unsigned kMostCallers = 6;

// Where the instruction at `address` goes, if it has this opcode; otherwise zero.
uint64_t targetOf(const ElfFile& elf, uint64_t address, uint8_t opcode) {
  const uint8_t* bytes = elf.code(address, kBranchBytes);
  if (bytes == nullptr || bytes[0] != opcode) return 0;
  int32_t distance = 0;
  std::memcpy(&distance, bytes + 1, sizeof distance);
  return address + kBranchBytes + distance;
}

// Directly, or through one function that ends in a jump.
bool returnsFrom(const ElfFile& elf, uint64_t returnAddress, uint64_t function) {
  const uint64_t called = targetOf(elf, returnAddress - kBranchBytes, kCall);
  if (called == 0) return false;
  if (called == function) return true;
  const ElfFile::Symbol* between = elf.functionAt(called);
  if (between == nullptr || elf.code(between->address, between->bytes) == nullptr) return false;
  for (uint64_t at = 0; at < between->bytes; ++at) {
    if (targetOf(elf, between->address + at, kJump) == function) return true;
  }
  return false;
}

}  // namespace

std::string describeCallers(const Program& program, uint64_t pc, uint64_t stackPointer) {
  const ElfFile& elf = program.elf();
  const ElfFile::Symbol* function = elf.functionAt(pc);
  // In a shared library, the first word that follows any call of the program's is taken.
  bool inLibrary = !elf.interpreter().empty() && elf.code(pc, 1) == nullptr;
  std::string text;
  uint64_t at = stackPointer / kWordBytes * kWordBytes, frame = at;
  for (unsigned found = 0; (function != nullptr || inLibrary) && found < kMostCallers;
       at += kWordBytes) {
    const std::optional<GuestAddr> place = program.space().backed(at);
    if (!place || at - frame > kLargestFrame) break;
    uint64_t word = 0;
    std::memcpy(&word, program.space().bytes(*place), sizeof word);
    if (inLibrary ? targetOf(elf, word - kBranchBytes, kCall) == 0
                  : !returnsFrom(elf, word, function->address)) {
      continue;
    }
    inLibrary = false;
    function = elf.functionAt(word - 1);
    if (function == nullptr) break;
    text += " from " + ElfFile::nameOf(*function);
    frame = at;
    ++found;
  }
  return text;
}

}  // namespace sspsim::engine
