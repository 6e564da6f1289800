#include "engine/os/files/open_file.h"

#include <dirent.h>

#include <array>

namespace sspsim::engine {

// A transfer may suspend its thread, so the position moves first, as another thread must find it.
uint64_t SeekableFile::read(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  const uint64_t from = offset.value_or(position_);
  size = std::min(size, end() - std::min(end(), from));
  if (!offset) position_ += size;
  try {
    readAt(thread, from, buffer, size);
  } catch (const SyscallError&) {
    if (!offset) position_ = from;
    throw;
  }
  return size;
}

uint64_t SeekableFile::write(Thread& thread, uint64_t buffer, uint64_t size, Offset offset) {
  if ((flags() & O_APPEND) != 0) {
    const uint64_t reached = writeAt(thread, std::nullopt, buffer, size);
    if (!offset) position_ = reached;
    return size;
  }
  const uint64_t from = offset.value_or(position_);
  if (!offset) position_ += size;
  try {
    return writeAt(thread, from, buffer, size) - from;
  } catch (const SyscallError&) {
    if (!offset) position_ = from;
    throw;
  }
}

uint64_t SeekableFile::seek(int64_t offset, int whence) {
  // No file has holes.
  if (whence == SEEK_DATA || whence == SEEK_HOLE) {
    if (static_cast<uint64_t>(offset) >= end()) throw SyscallError{ENXIO};
    return position_ = whence == SEEK_DATA ? offset : end();
  }
  if (whence < SEEK_SET || whence > SEEK_END) throw SyscallError{EINVAL};
  const uint64_t position = std::array<uint64_t, 3>{0, position_, end()}[whence] + offset;
  if (static_cast<int64_t>(position) < 0) throw SyscallError{EINVAL};
  return position_ = position;
}

uint64_t OpenFolder::list(Thread& thread, uint64_t buffer, uint64_t size) {
  if (position_ == 0) listed_ = entries();
  uint64_t done = 0;
  for (; position_ < listed_.size(); ++position_) {
    const Entry& entry = listed_[position_];
    const uint64_t length = roundUp(offsetof(dirent64, d_name) + entry.name.size() + 1, kWordBytes);
    if (done + length > size) {
      if (done == 0) throw SyscallError{EINVAL};
      break;
    }
    dirent64 record;
    std::memset(&record, 0, sizeof record);
    record.d_ino = entry.inode;
    record.d_off = static_cast<off64_t>(position_ + 1);
    record.d_reclen = length;
    record.d_type = IFTODT(entry.type);
    entry.name.copy(record.d_name, sizeof record.d_name - 1);
    thread.memory().copyOut(buffer + done, &record, length);
    done += length;
  }
  return done;
}

}  // namespace sspsim::engine
