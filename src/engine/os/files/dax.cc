#include "engine/os/files/dax.h"

#include <common/host_abi.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "engine/isa/syscall_abi.h"

namespace sspsim::engine {
namespace {

// In the heap's second line, which the fall-back log leaves free.
struct Label {
  uint64_t magic, firstPage;
};
constexpr GuestAddr kLabel{kPersistentBase + kLineBytes};
constexpr uint64_t kMagic = 0x0158414450535300;  // "\0SSPDAX", then the version byte.
constexpr unsigned kVersionShift = 56;

// A rename writes the name that is not in use, and then `state`.
struct Record {
  uint64_t state;  // Zero, or a serial number times two, plus the index of the name.
  uint64_t size, extentCount;
  uint64_t mode;  // The bits in which it differs from the usual one.
  std::array<uint64_t, 4> unused;
  std::array<Dax::Extent, Dax::kMostExtents> extents;
  std::array<std::array<char, Dax::kNameBytes>, 2> names;
};
static_assert(sizeof(Record) == 512);
constexpr uint64_t kTablePages = Dax::kMostFiles * sizeof(Record) / kPageBytes;
// What pm_alloc keeps, at least.
constexpr uint64_t kLeastOwnPages = 64 * kMiB / kPageBytes;

uint64_t pagesOf(const Dax::File& file) {
  uint64_t pages = 0;
  for (const Dax::Extent& extent : file.extents) pages += extent.pages;
  return pages;
}

uint64_t wordOf(Dax::Extent extent) { return uint64_t{extent.pages} << 32 | extent.first; }

}  // namespace

Dax::Dax(AddressSpace& space, KernelMemory& memory, Remarks& remarks)
    : space_(space),
      memory_(memory),
      remarks_(remarks),
      firstPage_(std::max(kLeastOwnPages, space.heapBytes() / kPageBytes / 4)),
      files_(kMostFiles) {}

GuestAddr Dax::frameAt(const File& file, uint64_t offset) {
  auto extent = file.extents.begin();
  for (; offset / kPageBytes >= extent->pages; ++extent) {
    offset -= uint64_t{extent->pages} * kPageBytes;
  }
  return pageAt(extent->first) + offset;
}

GuestAddr Dax::recordOf(size_t slot) const { return pageAt(firstPage_) + slot * sizeof(Record); }

uint64_t Dax::totalPages() const {
  consulted_ = true;
  return space_.heapBytes() / kPageBytes - firstPage_ - kTablePages;
}

void Dax::mount() {
  Label label{};
  std::memcpy(&label, space_.toRead(kLabel, sizeof label), sizeof label);
  if ((label.magic ^ kMagic) << (64 - kVersionShift) != 0) return;
  if (label.magic != kMagic) {
    throw BadInput("the image's DAX folder has format " +
                   std::to_string(label.magic >> kVersionShift) + ": upgrade sspsim");
  }
  if (label.firstPage >= space_.heapBytes() / kPageBytes - kTablePages) {
    throw BadInput("the image's DAX folder lies beyond this heap: raise nvram.size");
  }
  firstPage_ = label.firstPage;
  formatted_ = true;
  for (size_t slot = 0; slot < kMostFiles; ++slot) load(slot);
  space_.unmap(SSP_HEAP_BASE + firstPage_ * kPageBytes,
               space_.heapBytes() - firstPage_ * kPageBytes);
  space_.takeStale();
}

void Dax::load(size_t slot) {
  Record record{};
  if (space_.blank(recordOf(slot))) return;
  std::memcpy(&record.state, space_.toRead(recordOf(slot), kWordBytes), kWordBytes);
  if (record.state == 0) return;
  std::memcpy(&record, space_.toRead(recordOf(slot), sizeof record), sizeof record);
  auto& name = record.names[record.state % 2];
  name.back() = 0;
  const size_t extents = std::min<uint64_t>(record.extentCount, kMostExtents);
  const auto file =
      std::make_shared<File>(File{slot,
                                  record.state,
                                  record.size,
                                  name.data(),
                                  {record.extents.begin(), record.extents.begin() + extents},
                                  static_cast<mode_t>((record.mode ^ kUsualMode) & ALLPERMS)});
  if (file->size > pagesOf(*file) * kPageBytes) {
    throw BadInput("the image's DAX folder is corrupt: use a new image");
  }
  for (const Extent& extent : file->extents) {
    if (uint64_t{extent.first} + extent.pages > firstPage_ + kTablePages + totalPages()) {
      throw BadInput("the image's file " + file->name + " lies beyond this heap: raise nvram.size");
    }
  }
  serial_ = std::max(serial_, record.state / 2);
  const Handle namesake = find(file->name);
  files_[slot] = file;
  if (namesake == nullptr) return;
  superseded_.push_back(namesake->state < file->state ? namesake->slot : slot);
  files_[superseded_.back()] = nullptr;
}

// The table is empty already, since its pages have never been written.
void Dax::format(Thread& thread) {
  if (space_.endOfUse() > firstPage_) throw SyscallError{ENOSPC};
  space_.unmap(SSP_HEAP_BASE + firstPage_ * kPageBytes,
               space_.heapBytes() - firstPage_ * kPageBytes);
  memory_.persist(thread, kLabel + offsetof(Label, firstPage), &firstPage_, kWordBytes);
  memory_.persist(thread, kLabel, &kMagic, kWordBytes);
  formatted_ = true;
}

Dax::Change::Change(Dax& dax, Thread& thread) : held_(dax.lock_, thread) {
  dax.consulted_ = true;
  if (thread.inSection()) {
    throw GuestError("a file in the DAX folder cannot be changed inside a section");
  }
  if (!dax.formatted_) dax.format(thread);
  for (const size_t slot : std::exchange(dax.superseded_, {})) {
    dax.setWord(thread, slot, offsetof(Record, state), 0);
  }
  for (Handle& file : dax.files_) {
    if (file == nullptr || file->state != 0 || file.use_count() > 1) continue;
    if (!dax.isMapped(*file, false)) file = nullptr;
  }
}

bool Dax::isMapped(const File& file, bool writably) const {
  return std::any_of(file.extents.begin(), file.extents.end(), [&](const Extent& extent) {
    return space_.mapsOnto(pageAt(extent.first), uint64_t{extent.pages} * kPageBytes, writably);
  });
}

void Dax::setWord(Thread& thread, size_t slot, size_t offset, uint64_t value) {
  memory_.persist(thread, recordOf(slot) + offset, &value, sizeof value);
}

void Dax::setName(Thread& thread, File& file, const std::string& name) {
  const uint64_t index = (file.state + 1) % 2;
  memory_.persist(thread, recordOf(file.slot) + offsetof(Record, names) + index * kNameBytes,
                  name.c_str(), name.size() + 1);
  const uint64_t state = ++serial_ * 2 + index;
  setWord(thread, file.slot, offsetof(Record, state), state);
  file.state = state;
  file.name = name;
}

Dax::Handle Dax::find(const std::string& name) const {
  consulted_ = true;
  if (name.size() >= kNameBytes) throw SyscallError{ENAMETOOLONG};
  for (const Handle& file : files_) {
    if (file != nullptr && file->state != 0 && file->name == name) return file;
  }
  return nullptr;
}

std::vector<Dax::Handle> Dax::list() const {
  consulted_ = true;
  std::vector<Handle> named;
  std::copy_if(files_.begin(), files_.end(), std::back_inserter(named),
               [](const Handle& file) { return file != nullptr && file->state != 0; });
  return named;
}

std::pair<Dax::Handle, bool> Dax::create(Thread& thread, const std::string& name, mode_t mode) {
  const Change change(*this, thread);
  if (Handle existing = find(name)) return {existing, false};
  const size_t slot = std::find(files_.begin(), files_.end(), nullptr) - files_.begin();
  if (slot == kMostFiles) {
    remarks_.add(HOST_DAX_FOLDER " holds at most " + std::to_string(kMostFiles) + " files");
    throw SyscallError{ENOSPC};
  }
  // The size, the count of extents, and the mode unless the record has that already.
  const std::array<uint64_t, 3> words{0, 0, mode ^ kUsualMode};
  const GuestAddr record = recordOf(slot);
  const bool hasMode =
      std::memcmp(space_.bytes(record + offsetof(Record, mode)), &words[2], kWordBytes) == 0;
  memory_.persist(thread, record + offsetof(Record, size), words.data(),
                  sizeof words - (hasMode ? kWordBytes : 0));
  auto file = std::make_shared<File>(File{slot, 0, 0, "", {}, mode});
  setName(thread, *file, name);
  return {files_[slot] = std::move(file), true};
}

void Dax::setMode(Thread& thread, File& file, mode_t mode) {
  const Change change(*this, thread);
  if (mode != file.mode) setWord(thread, file.slot, offsetof(Record, mode), mode ^ kUsualMode);
  file.mode = mode;
}

void Dax::unlink(Thread& thread, const Handle& file) {
  file->state = 0;
  setWord(thread, file->slot, offsetof(Record, state), 0);
}

void Dax::remove(Thread& thread, const std::string& name) {
  if (find(name) == nullptr) throw SyscallError{ENOENT};
  const Change change(*this, thread);
  if (const Handle file = find(name)) unlink(thread, file);
}

void Dax::rename(Thread& thread, const std::string& from, const std::string& to) {
  const Change change(*this, thread);
  const Handle file = find(from), replaced = find(to);
  if (file == nullptr) throw SyscallError{ENOENT};
  if (file == replaced) return;
  setName(thread, *file, to);
  if (replaced != nullptr) unlink(thread, replaced);
}

std::vector<Dax::Extent> Dax::gaps() const {
  std::vector<Extent> used = lent_, free;
  for (const Handle& file : files_) {
    if (file != nullptr) used.insert(used.end(), file->extents.begin(), file->extents.end());
  }
  auto next = static_cast<uint32_t>(firstPage_ + kTablePages);
  used.push_back({static_cast<uint32_t>(next + totalPages()), 0});
  std::sort(used.begin(), used.end(), [](Extent a, Extent b) { return a.first < b.first; });
  for (const Extent& extent : used) {
    if (extent.first > next) free.push_back({next, extent.first - next});
    next = std::max(next, extent.first + extent.pages);
  }
  return free;
}

uint64_t Dax::freePages() const {
  uint64_t pages = 0;
  for (const Extent& gap : gaps()) pages += gap.pages;
  return pages;
}

bool Dax::prepareToLend(Thread& thread) {
  if (!formatted_ && space_.endOfUse() > firstPage_) return false;
  const Change change(*this, thread);
  return true;
}

// From the top, so that files can still grow in place.
Dax::Extent Dax::lend(uint32_t pages) {
  const std::vector<Extent> free = gaps();
  if (free.empty()) return {};
  pages = std::min(pages, free.back().pages);
  const Extent loan{free.back().first + free.back().pages - pages, pages};
  if (lent_.empty() || lent_.back().first != loan.first + pages) return lent_.emplace_back(loan);
  lent_.back() = {loan.first, lent_.back().pages + pages};
  return loan;
}

void Dax::refuseSize(const File& file, uint64_t bytes) {
  const auto mebibytes = [](uint64_t count) { return std::to_string(count / kMiB) + " MiB"; };
  remarks_.add(HOST_DAX_FOLDER "/" + file.name + " is too large for this machine: it was to have " +
               mebibytes(bytes - 1 + kMiB) + ", and NVRAM has room for " +
               mebibytes((pagesOf(file) + freePages()) * kPageBytes) +
               "; make it smaller, or raise nvram.size");
  throw SyscallError{ENOSPC};
}

// A file grows in place if it can. Otherwise it at least doubles, so that it needs few extents.
void Dax::allocate(Thread& thread, File& file, uint64_t bytes) {
  while (pagesOf(file) * kPageBytes < bytes) {
    if (bytes > (pagesOf(file) + freePages()) * kPageBytes) refuseSize(file, bytes);
    const uint64_t wanted = roundUp(bytes, kPageBytes) / kPageBytes - pagesOf(file);
    const std::vector<Extent> free = gaps();
    auto gap = std::find_if(free.begin(), free.end(), [&](Extent candidate) {
      return !file.extents.empty() &&
             candidate.first == file.extents.back().first + file.extents.back().pages;
    });
    if (gap != free.end()) {
      file.extents.back().pages += std::min<uint64_t>(wanted, gap->pages);
    } else {
      if (file.extents.size() == kMostExtents) throw SyscallError{ENOSPC};
      gap = std::max_element(free.begin(), free.end(),
                             [](Extent a, Extent b) { return a.pages < b.pages; });
      const uint64_t taken = std::min<uint64_t>(std::max(wanted, pagesOf(file)), gap->pages);
      file.extents.push_back({gap->first, static_cast<uint32_t>(taken)});
    }
    const size_t last = file.extents.size() - 1;
    setWord(thread, file.slot, offsetof(Record, extents) + last * sizeof(Extent),
            wordOf(file.extents.back()));
    setWord(thread, file.slot, offsetof(Record, extentCount), last + 1);
  }
}

// Up to the end of the last page, which a mapping shows.
void Dax::zero(Thread& thread, const File& file, uint64_t from, uint64_t to) {
  const auto clear = [&](GuestAddr start, uint64_t bytes, uint64_t /*done*/) {
    memory_.zero(thread, start, bytes);
    memory_.flush(thread, start, bytes);
  };
  forEachPiece(file, from, roundUp(to, kPageBytes) - from, clear);
  thread.fence();
}

void Dax::setSize(Thread& thread, File& file, uint64_t size) {
  setWord(thread, file.slot, offsetof(Record, size), size);
  file.size = size;
}

void Dax::resize(Thread& thread, File& file, uint64_t size, bool mayShrink) {
  const Change change(*this, thread);
  if (size == file.size || (size < file.size && !mayShrink)) return;
  if (size > file.size) {
    allocate(thread, file, size);
    zero(thread, file, file.size, size);
  }
  const bool shrinks = size < file.size;
  setSize(thread, file, size);
  if (shrinks && size % kPageBytes != 0) zero(thread, file, size, size);
}

uint64_t Dax::read(Thread& thread, File& file, uint64_t offset, uint64_t buffer, uint64_t size) {
  size = std::min(size, file.size - std::min(file.size, offset));
  forEachPiece(file, offset, size, [&](GuestAddr start, uint64_t bytes, uint64_t before) {
    std::array<uint8_t, kPageBytes> chunk{};
    for (uint64_t done = 0; done < bytes; done += chunk.size()) {
      const uint64_t part = std::min<uint64_t>(bytes - done, chunk.size());
      memory_.read(thread, start + done, chunk.data(), part);
      thread.memory().copyOut(buffer + before + done, chunk.data(), part);
    }
  });
  thread.spend(0);
  return size;
}

uint64_t Dax::write(Thread& thread, File& file, std::optional<uint64_t> at, uint64_t buffer,
                    uint64_t size) {
  if (size == 0) return at.value_or(file.size);
  const Change change(*this, thread);
  const uint64_t offset = at.value_or(file.size);
  if (offset + size < offset) throw SyscallError{EFBIG};
  if (offset + size > file.size) {
    allocate(thread, file, offset + size);
    zero(thread, file, file.size, offset + size);
  }
  forEachPiece(file, offset, size, [&](GuestAddr start, uint64_t bytes, uint64_t before) {
    std::array<uint8_t, kPageBytes> chunk{};
    for (uint64_t done = 0; done < bytes; done += chunk.size()) {
      const uint64_t part = std::min<uint64_t>(bytes - done, chunk.size());
      thread.memory().copyIn(chunk.data(), buffer + before + done, part);
      memory_.write(thread, start + done, chunk.data(), part);
    }
    memory_.flush(thread, start, bytes);
  });
  thread.fence();
  if (offset + size > file.size) setSize(thread, file, offset + size);
  return offset + size;
}

void Dax::sync(Thread& thread, const File& file) {
  forEachPiece(file, 0, file.size, [&](GuestAddr start, uint64_t bytes, uint64_t /*done*/) {
    memory_.flush(thread, start, bytes);
  });
  thread.fence();
}

void Dax::map(const File& file, uint64_t offset, uint64_t start, uint64_t bytes,
              unsigned protection) {
  space_.mapAnonymous(start, bytes, protection);
  forEachPiece(file, offset, bytes, [&](GuestAddr frames, uint64_t length, uint64_t done) {
    space_.mapOnto(start + done, length, protection, frames);
  });
}

}  // namespace sspsim::engine
