#include "engine/os/loader/program.h"

#include <elf.h>
#include <ssp_abi.h>

#include <algorithm>
#include <filesystem>

namespace sspsim::engine {
namespace {

constexpr uint64_t kMostArgumentBytes = 128 * 1024;

struct PageRange {
  explicit PageRange(const ElfFile::Segment& segment)
      : start(segment.address / kPageBytes * kPageBytes),
        bytes(roundUp(segment.address + segment.bytes, kPageBytes) - start) {}
  uint64_t start, bytes;
};

bool isCode(const ElfFile::Segment& segment) { return (segment.protection & PROT_EXEC) != 0; }

uint64_t codeBytesOf(const ElfFile& elf, uint64_t dramBytes) {
  uint64_t bytes = kPageBytes;  // The decoder reads a little past a block's end.
  for (const ElfFile::Segment& segment : elf.segments()) {
    bytes += isCode(segment) ? PageRange(segment).bytes : 0;
  }
  if (bytes >= dramBytes) throw BadInput("the binary's code does not fit: raise dram.size");
  return bytes;
}

}  // namespace

Program::Program(const std::string& path, const std::vector<std::string>& arguments,
                 uint64_t dramBytes, uint64_t heapBytes)
    : elf_(path), space_(dramBytes, codeBytesOf(elf_, dramBytes), heapBytes) {
  loadSegments();
  break_ = initialBreak_;
  space_.mapOnto(SSP_DOORBELL_BASE, kPageBytes, PROT_READ | PROT_WRITE, GuestAddr{kDoorbellBase});
  space_.mapOnto(SSP_HEAP_BASE, heapBytes, PROT_READ | PROT_WRITE, GuestAddr{kPersistentBase});
  std::vector<std::string> argv{std::filesystem::path(path).filename()};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  buildStack(argv);
}

void Program::loadSegments() {
  GuestAddr code{0};
  for (const ElfFile::Segment& segment : elf_.segments()) {
    const PageRange pages(segment);
    if (isCode(segment)) {
      space_.mapOnto(pages.start, pages.bytes, segment.protection, code);
      code = code + pages.bytes;
    } else {
      space_.mapAnonymous(pages.start, pages.bytes, segment.protection);
    }
    initialBreak_ = std::max(initialBreak_, pages.start + pages.bytes);
  }
  for (const ElfFile::Segment& segment : elf_.segments()) {
    put(segment.address, elf_.contents(segment), segment.fileBytes);
  }
}

void Program::put(uint64_t address, const void* bytes, uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const uint64_t part = std::min(size - done, kPageBytes - (address + done) % kPageBytes);
    std::memcpy(space_.bytes(space_.translate(address + done, 0).value().address),
                static_cast<const uint8_t*>(bytes) + done, part);
    done += part;
  }
}

void Program::buildStack(const std::vector<std::string>& arguments) {
  space_.mapAnonymous(AddressSpace::kTop - kStackBytes, kStackBytes, PROT_READ | PROT_WRITE);
  uint64_t top = AddressSpace::kTop;
  const auto push = [&](const std::string& text) {
    top -= text.size() + 1;
    if (AddressSpace::kTop - top > kMostArgumentBytes)
      throw BadInput("the guest's arguments exceed 128 KiB");
    put(top, text.c_str(), text.size() + 1);
    return top;
  };
  const uint64_t random = push("sixteen fixed B.");
  const uint64_t platform = push("x86_64");
  const uint64_t heap = push(SSP_ENV_HEAP_BYTES "=" + std::to_string(space_.heapBytes()));
  // The binary's name goes last and the stack starts on a page, so renaming it moves nothing else.
  std::vector<uint64_t> words(1 + arguments.size());
  words[0] = arguments.size();
  for (size_t i = arguments.size(); i-- > 0;) words[1 + i] = push(arguments[i]);
  words.insert(words.end(), {0, heap, 0});
  const std::pair<uint64_t, uint64_t> auxiliary[] = {{AT_PHDR, elf_.headersAddress()},
                                                     {AT_PHENT, sizeof(Elf64_Phdr)},
                                                     {AT_PHNUM, elf_.headerCount()},
                                                     {AT_PAGESZ, kPageBytes},
                                                     {AT_ENTRY, elf_.entry()},
                                                     {AT_RANDOM, random},
                                                     {AT_PLATFORM, platform},
                                                     {AT_CLKTCK, 100},
                                                     {AT_SECURE, 0},
                                                     {AT_NULL, 0}};
  for (const auto& [type, value] : auxiliary) words.insert(words.end(), {type, value});
  initialStack_ = (top - words.size() * kWordBytes) / kPageBytes * kPageBytes;
  put(initialStack_, words.data(), words.size() * kWordBytes);
}

uint64_t Program::moveBreak(uint64_t wanted, uint64_t mostBytes) {
  if (wanted < initialBreak_ || wanted - initialBreak_ > mostBytes) return break_;
  const uint64_t from = roundUp(break_, kPageBytes), to = roundUp(wanted, kPageBytes);
  if (to > from && !space_.isFree(from, to - from)) return break_;
  if (to > from) space_.mapAnonymous(from, to - from, PROT_READ | PROT_WRITE);
  if (to < from) space_.unmap(to, from - to);
  return break_ = wanted;
}

}  // namespace sspsim::engine
