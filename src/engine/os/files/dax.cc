#include "engine/os/files/dax.h"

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
  std::array<uint64_t, 5> unused;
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

Dax::Dax(AddressSpace& space, KernelMemory& memory)
    : space_(space),
      memory_(memory),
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
  return space_.heapBytes() / kPageBytes - firstPage_ - kTablePages;
}

void Dax::mount() {
  Label label{};
  std::memcpy(&label, space_.bytes(kLabel), sizeof label);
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
  std::memcpy(&record, space_.bytes(recordOf(slot)), sizeof record);
  if (record.state == 0) return;
  auto& name = record.names[record.state % 2];
  name.back() = 0;
  const size_t extents = std::min<uint64_t>(record.extentCount, kMostExtents);
  const auto file =
      std::make_shared<File>(File{slot,
                                  record.state,
                                  record.size,
                                  name.data(),
                                  {record.extents.begin(), record.extents.begin() + extents}});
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
  if (name.size() >= kNameBytes) throw SyscallError{ENAMETOOLONG};
  for (const Handle& file : files_) {
    if (file != nullptr && file->state != 0 && file->name == name) return file;
  }
  return nullptr;
}

std::vector<Dax::Handle> Dax::list() const {
  std::vector<Handle> named;
  std::copy_if(files_.begin(), files_.end(), std::back_inserter(named),
               [](const Handle& file) { return file != nullptr && file->state != 0; });
  return named;
}

Dax::Handle Dax::create(Thread& thread, const std::string& name) {
  const Change change(*this, thread);
  if (Handle existing = find(name)) return existing;
  const size_t slot = std::find(files_.begin(), files_.end(), nullptr) - files_.begin();
  if (slot == kMostFiles) throw SyscallError{ENOSPC};
  const std::array<uint64_t, 2> empty{};
  memory_.persist(thread, recordOf(slot) + offsetof(Record, size), empty.data(), sizeof empty);
  auto file = std::make_shared<File>(File{slot, 0, 0, "", {}});
  setName(thread, *file, name);
  return files_[slot] = std::move(file);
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
  std::vector<Extent> used, free;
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

// A file grows in place if it can. Otherwise it at least doubles, so that it needs few extents.
void Dax::allocate(Thread& thread, File& file, uint64_t bytes) {
  if (bytes > (pagesOf(file) + freePages()) * kPageBytes) throw SyscallError{ENOSPC};
  const uint64_t pages = roundUp(bytes, kPageBytes) / kPageBytes;
  while (pagesOf(file) < pages) {
    const uint64_t wanted = pages - pagesOf(file);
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
  static constexpr LineData kZeros{};
  const auto clear = [&](GuestAddr start, uint64_t bytes, uint64_t /*done*/) {
    for (uint64_t done = 0; done < bytes;) {
      const GuestAddr at = start + done;
      const uint64_t unit = space_.blank(at) ? kPageBytes : kLineBytes;
      const uint64_t part = std::min(bytes - done, unit - raw(at) % unit);
      if (unit == kLineBytes && std::memcmp(space_.bytes(at), kZeros.data(), part) != 0) {
        memory_.write(thread, at, kZeros.data(), part);
      }
      done += part;
    }
    memory_.flush(thread, start, bytes);
  };
  forEachPiece(file, from, roundUp(to, kPageBytes) - from, clear);
  thread.fence();
}

void Dax::setSize(Thread& thread, File& file, uint64_t size) {
  setWord(thread, file.slot, offsetof(Record, size), size);
  file.size = size;
}

void Dax::resize(Thread& thread, File& file, uint64_t size) {
  const Change change(*this, thread);
  if (size > file.size) {
    allocate(thread, file, size);
    zero(thread, file, file.size, size);
  }
  if (size != file.size) setSize(thread, file, size);
}

void Dax::reserve(Thread& thread, File& file, uint64_t end) {
  if (end <= pagesOf(file) * kPageBytes || end > (pagesOf(file) + freePages()) * kPageBytes) return;
  const Change change(*this, thread);
  allocate(thread, file, end);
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

void Dax::write(Thread& thread, File& file, uint64_t offset, uint64_t buffer, uint64_t size) {
  if (size == 0) return;
  if (offset + size < offset) throw SyscallError{EFBIG};
  const Change change(*this, thread);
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
}

void Dax::sync(Thread& thread, const File& file) {
  forEachPiece(file, 0, file.size, [&](GuestAddr start, uint64_t bytes, uint64_t /*done*/) {
    memory_.flush(thread, start, bytes);
  });
  thread.fence();
}

void Dax::map(const File& file, uint64_t offset, uint64_t start, uint64_t bytes,
              unsigned protection) {
  space_.mapAnonymous(start, bytes, 0);
  forEachPiece(file, offset, bytes, [&](GuestAddr frames, uint64_t length, uint64_t done) {
    space_.mapOnto(start + done, length, protection, frames);
  });
}

}  // namespace sspsim::engine
