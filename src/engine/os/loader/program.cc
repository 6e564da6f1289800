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
    : elf(path), space(dramBytes, codeBytesOf(elf, dramBytes), heapBytes) {
  loadSegments();
  space.mapOnto(SSP_DOORBELL_BASE, kPageBytes, PROT_READ | PROT_WRITE, GuestAddr{kDoorbellBase});
  space.mapOnto(SSP_HEAP_BASE, heapBytes, PROT_READ | PROT_WRITE, GuestAddr{kPersistentBase});
  std::vector<std::string> argv{std::filesystem::path(path).filename()};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  buildStack(argv);
}

void Program::loadSegments() {
  GuestAddr code{0};
  for (const ElfFile::Segment& segment : elf.segments()) {
    const PageRange pages(segment);
    if (isCode(segment)) {
      space.mapOnto(pages.start, pages.bytes, segment.protection, code);
      code = code + pages.bytes;
    } else {
      space.mapAnonymous(pages.start, pages.bytes, segment.protection);
    }
    initialBreak = std::max(initialBreak, pages.start + pages.bytes);
  }
  for (const ElfFile::Segment& segment : elf.segments()) {
    put(segment.address, elf.contents(segment), segment.fileBytes);
  }
}

void Program::put(uint64_t address, const void* bytes, uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const uint64_t part = std::min(size - done, kPageBytes - (address + done) % kPageBytes);
    std::memcpy(space.bytes(space.translate(address + done, 0).value().address),
                static_cast<const uint8_t*>(bytes) + done, part);
    done += part;
  }
}

void Program::buildStack(const std::vector<std::string>& arguments) {
  space.mapAnonymous(kStackTop - kStackBytes, kStackBytes, PROT_READ | PROT_WRITE);
  uint64_t top = kStackTop;
  const auto push = [&](const std::string& text) {
    top -= text.size() + 1;
    if (kStackTop - top > kMostArgumentBytes)
      throw BadInput("the guest's arguments exceed 128 KiB");
    put(top, text.c_str(), text.size() + 1);
    return top;
  };
  const uint64_t random = push("sixteen fixed B.");
  const uint64_t platform = push("x86_64");
  const uint64_t heap = push(SSP_ENV_HEAP_BYTES "=" + std::to_string(space.heapBytes()));
  // The binary's name goes last and the stack starts on a page, so renaming it moves nothing else.
  std::vector<uint64_t> words(1 + arguments.size());
  words[0] = arguments.size();
  for (size_t i = arguments.size(); i-- > 0;) words[1 + i] = push(arguments[i]);
  words.insert(words.end(), {0, heap, 0});
  const std::pair<uint64_t, uint64_t> auxiliary[] = {{AT_PHDR, elf.headersAddress()},
                                                     {AT_PHENT, sizeof(Elf64_Phdr)},
                                                     {AT_PHNUM, elf.headerCount()},
                                                     {AT_PAGESZ, kPageBytes},
                                                     {AT_ENTRY, elf.entry()},
                                                     {AT_RANDOM, random},
                                                     {AT_PLATFORM, platform},
                                                     {AT_CLKTCK, 100},
                                                     {AT_SECURE, 0},
                                                     {AT_NULL, 0}};
  for (const auto& [type, value] : auxiliary) words.insert(words.end(), {type, value});
  initialStack = (top - words.size() * kWordBytes) / kPageBytes * kPageBytes;
  put(initialStack, words.data(), words.size() * kWordBytes);
}

Block& Program::find(uint64_t pc, uint32_t size) {
  std::unique_ptr<Block>& block = blocks_[pc << 16 | size];
  if (!block) {
    constexpr unsigned kLongestInstruction = 15;
    const GuestAddr code = space.translate(pc, PROT_EXEC).value().address;
    block = std::make_unique<Block>(
        decoder_.decode(pc, space.bytes(code), size, size + kLongestInstruction));
    block->code = PhysAddr{raw(code)};
  }
  return *block;
}

// 0F AE /6 and /7 with a memory operand; C6 F8 and C7 F8; 0F 01 D5 and D6.
std::vector<uint64_t> Program::possibleTraps() const {
  std::vector<uint64_t> found;
  for (const ElfFile::Segment& segment : elf.segments()) {
    const uint8_t* bytes = elf.contents(segment);
    for (uint64_t i = 0; isCode(segment) && i + 2 < segment.fileBytes; ++i) {
      const uint8_t a = bytes[i], b = bytes[i + 1], c = bytes[i + 2];
      if ((a == 0x0f && b == 0xae && c < 0xc0 && (c & 0x30) == 0x30) ||
          ((a == 0xc6 || a == 0xc7) && b == 0xf8) ||
          (a == 0x0f && b == 0x01 && (c == 0xd5 || c == 0xd6))) {
        found.push_back(segment.address + i);
      }
    }
  }
  return found;
}

}  // namespace sspsim::engine
