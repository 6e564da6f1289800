#include "engine/os/files/dax_files.h"

#include <dirent.h>

namespace sspsim::engine {
namespace {

uint64_t inodeOf(const Dax::File& file) { return file.slot + 2; }

}  // namespace

Dax::Handle DaxFile::behind(const OpenFile& file) {
  const auto* dax = dynamic_cast<const DaxFile*>(&file);
  return dax != nullptr ? dax->file_ : nullptr;
}

uint64_t DaxFile::read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  const uint64_t from = offset.value_or(position_);
  const uint64_t got = dax_.read(thread, *file_, from, buffer, size);
  if (!offset) position_ = from + got;
  return got;
}

uint64_t DaxFile::write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  const uint64_t from = (flags() & O_APPEND) != 0 ? file_->size : offset.value_or(position_);
  guards_.whileUnused(thread, file_->listedName(),
                      [&] { dax_.write(thread, *file_, from, buffer, size); });
  if (!offset) position_ = from + size;
  return size;
}

void DaxFile::resize(Thread& thread, uint64_t size) {
  guards_.whileUnused(thread, file_->listedName(), [&] { dax_.resize(thread, *file_, size); });
}

FileStatus DaxFile::status() const { return {S_IFREG | 0666, file_->size, inodeOf(*file_)}; }

uint64_t DaxFolder::list(Thread& thread, uint64_t buffer, uint64_t size) {
  uint64_t done = 0;
  for (const Dax::Handle& file : dax_.list()) {
    if (file->slot < position_) continue;
    const uint64_t length = roundUp(offsetof(dirent64, d_name) + file->name.size() + 1, kWordBytes);
    if (done + length > size) {
      if (done == 0) throw SyscallError{EINVAL};
      break;
    }
    position_ = file->slot + 1;
    dirent64 entry{
        inodeOf(*file), static_cast<off64_t>(position_), static_cast<uint16_t>(length), DT_REG, {}};
    file->name.copy(entry.d_name, Dax::kNameBytes);
    thread.memory().copyOut(buffer + done, &entry, length);
    done += length;
  }
  return done;
}

}  // namespace sspsim::engine
