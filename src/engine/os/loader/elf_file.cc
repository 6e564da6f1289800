#include "engine/os/loader/elf_file.h"

#include <cxxabi.h>
#include <elf.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "persist/errors.h"
#include "persist/parameters.h"
#include "persist/types.h"

namespace sspsim::engine {
namespace {

constexpr uint64_t kLargestFile = kGiB, kHighestAddress = uint64_t{1} << 40;
const char* const kAdvice = "; build one with `sspsim cc`";
// From the x86-64 psABI, since older C libraries' headers lack them.
constexpr uint32_t kPropertySegment = 0x6474e553, kIsaNeeded = 0xc0008002, kV3 = 4;

std::string demangle(const std::string& name) {
  if (name.rfind("_Z", 0) != 0) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

}  // namespace

template <typename T>
T ElfFile::read(uint64_t offset) const {
  if (offset > bytes_.size() || sizeof(T) > bytes_.size() - offset) {
    throw BadInput(path_ + " is a truncated or damaged ELF file");
  }
  T value;
  std::memcpy(&value, bytes_.data() + offset, sizeof value);
  return value;
}

std::string ElfFile::readString(uint64_t offset) const {
  std::string text;
  while (const char letter = read<char>(offset + text.size())) text += letter;
  return text;
}

ElfFile::ElfFile(const std::string& path, uint64_t base) : path_(path) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error) throw BadInput("cannot read " + path + ": " + error.message());
  if (size > kLargestFile) throw BadInput(path + " is larger than 1 GiB, the limit for a binary");
  bytes_.resize(size);
  if (!std::ifstream(path, std::ios::binary)
           .read(reinterpret_cast<char*>(bytes_.data()), static_cast<std::streamsize>(size))) {
    throw BadInput("cannot read " + path);
  }

  if (size > 2 && bytes_[0] == '#' && bytes_[1] == '!') {
    throw BadInput(path + " is a script, not an x86-64 ELF binary; run its interpreter, and name " +
                   "the script after --");
  }
  if (size < SELFMAG || std::memcmp(bytes_.data(), ELFMAG, SELFMAG) != 0) {
    throw BadInput(path + " is not an x86-64 ELF binary" + kAdvice);
  }
  const auto header = read<Elf64_Ehdr>(0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64) {
    throw BadInput(path + " is built for another machine than x86-64" + kAdvice);
  }
  if ((header.e_type != ET_EXEC && header.e_type != ET_DYN) || header.e_entry == 0) {
    throw BadInput(path + " is an object file or a library, not an executable" + kAdvice);
  }
  bias_ = header.e_type == ET_DYN ? base : 0;
  entry_ = header.e_entry + bias_;
  readSegments();
  readSymbols();
}

void ElfFile::readSegments() {
  const auto header = read<Elf64_Ehdr>(0);
  headerCount_ = header.e_phnum;
  for (uint64_t i = 0; i < header.e_phnum; ++i) {
    const auto segment = read<Elf64_Phdr>(header.e_phoff + i * sizeof(Elf64_Phdr));
    if (segment.p_type == PT_INTERP) interpreter_ = readString(segment.p_offset);
    if (segment.p_type == PT_GNU_STACK) executableStack_ = (segment.p_flags & PF_X) != 0;
    if (segment.p_type == kPropertySegment) readProperties(segment.p_offset, segment.p_filesz);
    if (segment.p_type != PT_LOAD || segment.p_memsz == 0) continue;
    if (segment.p_offset > bytes_.size() || segment.p_filesz > bytes_.size() - segment.p_offset ||
        segment.p_filesz > segment.p_memsz || segment.p_vaddr > kHighestAddress ||
        segment.p_memsz > kHighestAddress) {
      throw BadInput(path_ + " is a truncated or damaged ELF file");
    }
    const unsigned protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
                                ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    segments_.push_back(
        {segment.p_vaddr + bias_, segment.p_memsz, segment.p_offset, segment.p_filesz, protection});
    if (header.e_phoff - segment.p_offset < segment.p_filesz) {
      headersAddress_ = segments_.back().address + header.e_phoff - segment.p_offset;
    }
  }
  if (segments_.empty()) throw BadInput(path_ + " has nothing to load" + kAdvice);
}

// One note, named GNU, whose properties are each a type, a size and that many bytes, padded.
void ElfFile::readProperties(uint64_t offset, uint64_t bytes) {
  for (uint64_t at = sizeof(Elf64_Nhdr) + sizeof "GNU"; at < bytes;) {
    const auto [type, size] = read<std::array<uint32_t, 2>>(offset + at);
    at += kWordBytes;
    if (type == kIsaNeeded) needsV3_ = read<uint32_t>(offset + at) >= kV3;
    at += roundUp(size, kWordBytes);
  }
}

void ElfFile::readSymbols() {
  const auto header = read<Elf64_Ehdr>(0);
  const auto section = [&](uint64_t i) {
    return read<Elf64_Shdr>(header.e_shoff + i * sizeof(Elf64_Shdr));
  };
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    if (table.sh_type != SHT_SYMTAB) continue;
    const uint64_t names = section(table.sh_link).sh_offset;
    for (uint64_t at = 0; at + sizeof(Elf64_Sym) <= table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read<Elf64_Sym>(table.sh_offset + at);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC) {
        symbols_.push_back(
            {symbol.st_value + bias_, symbol.st_size, readString(names + symbol.st_name)});
      } else if (symbol.st_shndx == SHN_ABS) {
        asksForBaseline_ |= readString(names + symbol.st_name) == "sspsim_baseline";
      } else if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
        variables_.insert(symbol.st_value + bias_);
      }
    }
  }
}

const uint8_t* ElfFile::code(uint64_t address, uint64_t bytes) const {
  for (const Segment& segment : segments_) {
    const uint64_t offset = address - segment.address;
    if ((segment.protection & PROT_EXEC) != 0 && offset <= segment.fileBytes &&
        bytes <= segment.fileBytes - offset) {
      return contents(segment) + offset;
    }
  }
  return nullptr;
}

const ElfFile::Symbol* ElfFile::functionAt(uint64_t address) const {
  const Symbol* best = nullptr;
  for (const Symbol& symbol : symbols_) {
    // Of a function's aliases, the shortest is usually the public one.
    if (address - symbol.address < symbol.bytes &&
        (best == nullptr || symbol.name.size() < best->name.size())) {
      best = &symbol;
    }
  }
  return best;
}

std::string ElfFile::nameOf(const Symbol& symbol) { return demangle(symbol.name); }

std::string ElfFile::describe(uint64_t address) const {
  const Symbol* best = functionAt(address);
  if (best == nullptr) return hex(address) + " (no symbol)";
  return hex(address) + " (" + nameOf(*best) + "+" + hex(address - best->address) + ")";
}

}  // namespace sspsim::engine
