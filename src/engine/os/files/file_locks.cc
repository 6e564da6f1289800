#include "engine/os/files/file_locks.h"

#include <sys/file.h>

#include "engine/os/threads/process.h"

namespace sspsim::engine {
namespace {

template <typename Item, typename Test>
void eraseIf(std::vector<Item>& items, Test test) {
  items.erase(std::remove_if(items.begin(), items.end(), test), items.end());
}

}  // namespace

FileLocks::Lock FileLocks::lockOn(const std::shared_ptr<OpenFile>& file, Kind kind, int type) {
  const FileStatus status = file->status();
  return {{status.device, status.inode}, kind, file, type};
}

const FileLocks::Lock* FileLocks::obstacleTo(const Lock& wanted) {
  eraseIf(locks_,
          [](const Lock& lock) { return lock.kind != Kind::kOfProcess && lock.owner.expired(); });
  const auto found = std::find_if(locks_.begin(), locks_.end(), [&](const Lock& held) {
    return held.isOnFileOf(wanted) && !held.hasOwnerOf(wanted) && held.start < wanted.end &&
           wanted.start < held.end && (held.type == F_WRLCK || wanted.type == F_WRLCK);
  });
  return wanted.type != F_UNLCK && found != locks_.end() ? &*found : nullptr;
}

void FileLocks::apply(Thread& thread, const Lock& wanted, bool waits) {
  if (!waits && obstacleTo(wanted) != nullptr) throw SyscallError{EAGAIN};
  events_.waitUntil(thread, kNever, "waiting for a file's lock", true,
                    [&] { return obstacleTo(wanted) == nullptr; });
  Lock merged = wanted;
  for (const Lock& held : std::exchange(locks_, {})) {
    if (!held.isOnFileOf(wanted) || !held.hasOwnerOf(wanted) || held.end < wanted.start ||
        wanted.end < held.start) {
      locks_.push_back(held);
    } else if (held.type == wanted.type) {
      merged.start = std::min(merged.start, held.start);
      merged.end = std::max(merged.end, held.end);
    } else {
      if (held.start < wanted.start) locks_.emplace_back(held).end = wanted.start;
      if (wanted.end < held.end) locks_.emplace_back(held).start = wanted.end;
    }
  }
  if (wanted.type != F_UNLCK) locks_.push_back(merged);
  events_.notify(thread.now());
}

void FileLocks::lockWhole(Thread& thread, const std::shared_ptr<OpenFile>& file, int operation) {
  const int how = operation & ~LOCK_NB;
  if (how != LOCK_SH && how != LOCK_EX && how != LOCK_UN) throw SyscallError{EINVAL};
  // A lock that is converted is dropped first.
  apply(thread, lockOn(file, Kind::kWhole, F_UNLCK), false);
  if (how == LOCK_UN) return;
  apply(thread, lockOn(file, Kind::kWhole, how == LOCK_SH ? F_RDLCK : F_WRLCK), how == operation);
}

void FileLocks::control(Thread& thread, const std::shared_ptr<OpenFile>& file, int command,
                        uint64_t address) {
  auto request = thread.memory().read<struct flock>(address);
  const bool ofOpenFile = command >= F_OFD_GETLK,
             asks = command == F_GETLK || command == F_OFD_GETLK;
  Lock wanted = lockOn(file, ofOpenFile ? Kind::kOfOpenFile : Kind::kOfProcess, request.l_type);
  const bool locks = wanted.type == F_RDLCK || wanted.type == F_WRLCK;
  if ((!locks && (asks || wanted.type != F_UNLCK)) || (ofOpenFile && request.l_pid != 0) ||
      request.l_whence < SEEK_SET || request.l_whence > SEEK_END) {
    throw SyscallError{EINVAL};
  }
  wanted.start = request.l_start;
  if (request.l_whence == SEEK_CUR) wanted.start += file->seek(0, SEEK_CUR);
  if (request.l_whence == SEEK_END) wanted.start += file->status().size;
  if (request.l_len != 0) wanted.end = wanted.start + request.l_len;
  if (request.l_len < 0) std::swap(wanted.start, wanted.end);
  if (static_cast<int64_t>(wanted.start) < 0) throw SyscallError{EINVAL};
  if (!asks) {
    if (locks && (wanted.type == F_RDLCK ? !file->readable() : !file->writable())) {
      throw SyscallError{EBADF};
    }
    return apply(thread, wanted, command == F_SETLKW || command == F_OFD_SETLKW);
  }
  request.l_type = F_UNLCK;
  if (const Lock* held = obstacleTo(wanted)) {
    request.l_type = static_cast<int16_t>(held->type);
    request.l_whence = SEEK_SET;
    request.l_start = static_cast<off_t>(held->start);
    request.l_len = held->end == Lock().end ? 0 : static_cast<off_t>(held->end - held->start);
    request.l_pid = held->kind == Kind::kOfProcess ? Process::kId : -1;
  }
  thread.memory().write(address, request);
}

void FileLocks::closed(const OpenFile& file) {
  if (locks_.empty()) return;
  const FileStatus status = file.status();
  eraseIf(locks_, [&](const Lock& lock) {
    return lock.kind == Kind::kOfProcess && lock.file == std::pair(status.device, status.inode);
  });
}

}  // namespace sspsim::engine
