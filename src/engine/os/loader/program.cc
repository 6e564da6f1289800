#include "engine/os/loader/program.h"

#include <elf.h>
#include <ssp_abi.h>

#include <algorithm>
#include <filesystem>

namespace sspsim::engine {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMostArgumentBytes = 128 * 1024;
constexpr uint64_t kInterpreterBase = 0x7f0000000000;

struct PageRange {
  PageRange(uint64_t address, uint64_t size)
      : start(address / kPageBytes * kPageBytes),
        bytes(roundUp(address + size, kPageBytes) - start) {}
  explicit PageRange(const ElfFile::Segment& segment) : PageRange(segment.address, segment.bytes) {}
  uint64_t start, bytes;
};

class MappedBinary : public MappedFile {
 public:
  MappedBinary(std::string name, const ElfFile& elf)
      : MappedFile(std::move(name)), bytes_(elf.bytes()) {}

  uint64_t size() const override { return bytes_.size(); }
  void readPage(uint64_t offset, uint8_t* page) override {
    std::copy_n(&bytes_[offset], std::min<uint64_t>(kPageBytes, size() - offset), page);
  }

 private:
  const std::vector<uint8_t>& bytes_;
};

bool isCode(const ElfFile::Segment& segment) { return (segment.protection & PROT_EXEC) != 0; }

uint64_t codeBytesOf(const ElfFile& elf, uint64_t dramBytes) {
  uint64_t bytes = kPageBytes;  // A core may fetch a line past a block's page.
  for (const ElfFile::Segment& segment : elf.segments()) {
    bytes += isCode(segment) ? PageRange(segment).bytes : 0;
  }
  if (bytes >= dramBytes) throw BadInput("the binary's code does not fit: raise dram.size");
  return bytes;
}

}  // namespace

Program::Program(const Command& command,
                 const std::function<std::string(const std::string&)>& locate, uint64_t dramBytes,
                 uint64_t heapBytes)
    : elf_(command.binary),
      path_(
          fs::weakly_canonical(command.installedAs.empty() ? command.binary : command.installedAs)),
      arguments_(command.arguments),
      environment_(command.environment),
      space_(dramBytes, codeBytesOf(elf_, dramBytes), heapBytes),
      start_(elf_.entry()) {
  load(elf_, path_, true);
  for (const ElfFile::Segment& segment : elf_.segments()) {
    break_ = initialBreak_ = std::max(break_, roundUp(segment.address + segment.bytes, kPageBytes));
  }
  const std::string& linker = elf_.interpreter();
  if (!linker.empty()) {
    const std::string file = locate ? locate(linker) : linker;
    if (std::error_code error; !fs::is_regular_file(file, error)) {
      throw BadInput(command.binary + " needs the dynamic linker " + linker +
                     ", which this computer lacks; build it here, or with -static");
    }
    load(interpreter_.emplace(file, kInterpreterBase), linker, false);
    start_ = interpreter_->entry();
  }
  space_.mapOnto(SSP_DOORBELL_BASE, kPageBytes, PROT_READ | PROT_WRITE, GuestAddr{kDoorbellBase});
  space_.mapOnto(SSP_HEAP_BASE, heapBytes, PROT_READ | PROT_WRITE, GuestAddr{kPersistentBase});
  const std::string name = fs::path(command.binary).filename();
  arguments_.insert(arguments_.begin(), command.installedAs.empty() ? name : command.installedAs);
  environment_.insert(environment_.begin(), SSP_ENV_HEAP_BYTES "=" + std::to_string(heapBytes));
  buildStack(interpreter_ ? interpreter_->bias() : 0);
}

void Program::load(const ElfFile& elf, const std::string& name, bool reserved) {
  GuestAddr code{0};
  for (const ElfFile::Segment& segment : elf.segments()) {
    const PageRange pages(segment);
    if (reserved && isCode(segment)) {
      space_.mapOnto(pages.start, pages.bytes, segment.protection, code);
      code = code + pages.bytes;
    } else {
      space_.mapAnonymous(pages.start, pages.bytes, segment.protection);
    }
  }
  for (const ElfFile::Segment& segment : elf.segments()) {
    put(segment.address, elf.contents(segment), segment.fileBytes);
  }
  const auto file = std::make_shared<MappedBinary>(name, elf);
  for (const ElfFile::Segment& segment : elf.segments()) {
    const uint64_t lead = segment.address % kPageBytes;
    if (segment.fileBytes == 0 || segment.fileOffset % kPageBytes != lead) continue;
    const PageRange pages(segment.address, segment.fileBytes);
    space_.showFile(pages.start, pages.bytes, {file, segment.fileOffset - lead});
  }
}

void Program::put(uint64_t address, const void* bytes, uint64_t size) {
  for (uint64_t done = 0; done < size;) {
    const uint64_t part = std::min(size - done, kPageBytes - (address + done) % kPageBytes);
    std::memcpy(space_.bytes(space_.translateNow(address + done, 0).value().address),
                static_cast<const uint8_t*>(bytes) + done, part);
    done += part;
  }
}

void Program::buildStack(uint64_t interpreterBase) {
  space_.mapAnonymous(AddressSpace::kTop - kStackBytes, kStackBytes,
                      PROT_READ | PROT_WRITE | (elf_.hasExecutableStack() ? PROT_EXEC : 0));
  uint64_t top = AddressSpace::kTop;
  const auto push = [&](const std::string& text) {
    top -= text.size() + 1;
    if (AddressSpace::kTop - top > kMostArgumentBytes) {
      throw BadInput("the guest's arguments and environment exceed 128 KiB");
    }
    put(top, text.c_str(), text.size() + 1);
    return top;
  };
  const auto pushAll = [&](const std::vector<std::string>& texts) {
    std::vector<uint64_t> addresses(texts.size() + 1);
    for (size_t i = texts.size(); i-- > 0;) addresses[i] = push(texts[i]);
    return addresses;
  };
  const uint64_t random = push("sixteen fixed B.");
  const uint64_t platform = push("x86_64");
  const std::vector<uint64_t> variables = pushAll(environment_);
  // The binary's name goes last and the stack starts on a page, so renaming it moves nothing else.
  std::vector<uint64_t> words = pushAll(arguments_);
  const uint64_t name = words[0];
  words.insert(words.begin(), arguments_.size());
  words.insert(words.end(), variables.begin(), variables.end());
  if (interpreter_) words.insert(words.end(), {AT_BASE, interpreterBase, AT_EXECFN, name});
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

std::string Program::describe(uint64_t address) const {
  const auto* found = space_.areaAt(address);
  const FileView view = found != nullptr ? found->second.view : FileView{};
  if (view.file == nullptr || view.file->name() == path_) return elf_.describe(address);
  return hex(address) + " (" + fs::path(view.file->name()).filename().string() + "+" +
         hex(view.offset + address - found->first) + ")";
}

uint64_t Program::moveBreak(uint64_t wanted, uint64_t mostBytes, Pager* supplier) {
  if (wanted < initialBreak_ || wanted - initialBreak_ > mostBytes) return break_;
  const uint64_t from = roundUp(break_, kPageBytes), to = roundUp(wanted, kPageBytes);
  if (to > from && !space_.isFree(from, to - from)) return break_;
  if (to > from) space_.mapAnonymous(from, to - from, PROT_READ | PROT_WRITE, supplier);
  if (to < from) space_.unmap(to, from - to);
  return break_ = wanted;
}

void Program::growStack(uint64_t bytes) {
  bytes = std::min(bytes, kLargestStack) / kPageBytes * kPageBytes;
  const uint64_t bottom = AddressSpace::kTop - bytes;
  if (bytes <= stackBytes_ || !space_.isFree(bottom, bytes - stackBytes_)) return;
  space_.mapAnonymous(bottom, bytes - stackBytes_, PROT_READ | PROT_WRITE);
  stackBytes_ = bytes;
}

}  // namespace sspsim::engine
