#include "engine/os/files/file_system.h"

#include <common/host_abi.h>

#include <cstdio>
#include <filesystem>

namespace sspsim::engine {
namespace {

namespace fs = std::filesystem;

bool isUnder(const std::string& path, const std::string& folder) {
  return (path + "/").rfind(folder + "/", 0) == 0;
}

bool isKernels(const std::string& path) {
  return isUnder(path, "/dev") || isUnder(path, "/proc") || isUnder(path, "/sys");
}

std::string normal(const std::string& path) {
  std::error_code error;
  std::string plain = fs::absolute(path, error).lexically_normal();
  if (plain.size() > 1 && plain.back() == '/') plain.pop_back();
  return plain;
}

// The name by which it is reached is not its own.
bool endsInDots(const std::string& path) {
  const fs::path name = fs::path(path.substr(0, path.find_last_not_of('/') + 1)).filename();
  return name == "." || name == "..";
}

}  // namespace

FileSystem::FileSystem(const FileTable& files, Volume& host, Volume& dax, Volume& kernel)
    : files_(files), host_(host), dax_(dax), kernel_(kernel) {}

FileSystem::Place FileSystem::placeOf(int folder, const std::string& path) const {
  if (path.empty()) throw SyscallError{ENOENT};
  std::string start = working_;
  if (path[0] != '/' && folder != AT_FDCWD) {
    const std::shared_ptr<OpenFile> file = files_.at(folder);
    const FileStatus status = file->status();
    if (!S_ISDIR(status.mode)) throw SyscallError{ENOTDIR};
    if (status.links == 0) throw SyscallError{ENOENT};
    start = file->path();
  }
  return placeOfKept(fs::path(start) / path);
}

FileSystem::Place FileSystem::placeOfKept(const std::string& whole) const {
  if (whole[0] != '/' && !isUnder(whole, "..")) return {host_, whole};
  const std::string plain = normal(whole);
  if (isUnder(plain, HOST_DAX_FOLDER)) return {dax_, plain};
  if (isKernels(plain)) return {kernel_, plain};
  return {host_, isUnder(whole, HOST_DAX_FOLDER) || isKernels(whole) ? plain : whole};
}

std::string FileSystem::absolute(const std::string& path) const {
  const Place place = placeOfKept(path.empty() ? "." : path);
  if (&place.volume != &host_) return place.path;
  std::error_code error;
  const fs::path resolved = fs::canonical(place.path, error);
  return error ? normal(place.path) : resolved.string();
}

std::shared_ptr<OpenFile> FileSystem::open(Thread& thread, int folder, const std::string& path,
                                           int flags, mode_t mode) {
  const Place place = placeOf(folder, path);
  if ((flags & O_TMPFILE) == O_TMPFILE) throw SyscallError{EOPNOTSUPP};
  if ((flags & O_PATH) != 0) flags &= O_PATH | O_DIRECTORY | O_NOFOLLOW;
  if (path.back() == '/') {
    if ((flags & O_CREAT) != 0) throw SyscallError{EISDIR};
    flags = (flags | O_DIRECTORY) & ~O_NOFOLLOW;
  }
  if ((flags & O_CREAT) != 0 && (flags & O_DIRECTORY) != 0) throw SyscallError{EINVAL};
  std::shared_ptr<OpenFile> file =
      place.volume.open(thread, place.path, flags, mode & ALLPERMS & ~mask_);
  // A link of the kernel's leads to a file that has its own path, or none.
  if (&place.volume != &kernel_) file->path() = place.path;
  return file;
}

std::shared_ptr<OpenFile> FileSystem::find(Thread& thread, int folder, const std::string& path,
                                           int flags) {
  if (path.empty() && (flags & AT_EMPTY_PATH) != 0) {
    return folder != AT_FDCWD ? files_.at(folder) : find(thread, folder, ".");
  }
  return open(thread, folder, path, O_PATH | ((flags & AT_SYMLINK_NOFOLLOW) != 0 ? O_NOFOLLOW : 0));
}

bool FileSystem::exists(Thread& thread, int folder, const std::string& path) {
  try {
    find(thread, folder, path, AT_SYMLINK_NOFOLLOW);
  } catch (const SyscallError& error) {
    if (error.number == ENOENT) return false;
    throw;
  }
  return true;
}

void FileSystem::checkAccess(Thread& thread, int folder, const std::string& path, int wanted,
                             int flags) {
  if ((wanted & ~(R_OK | W_OK | X_OK)) != 0) throw SyscallError{EINVAL};
  const std::shared_ptr<OpenFile> file = find(thread, folder, path, flags);
  if (file->path().empty()) return;
  const Place place = placeOfKept(file->path());
  place.volume.checkAccess(place.path, file->status(), wanted);
}

void FileSystem::remove(Thread& thread, int folder, const std::string& path, int flags) {
  if ((flags & ~AT_REMOVEDIR) != 0) throw SyscallError{EINVAL};
  const bool isFolder = S_ISDIR(find(thread, folder, path, AT_SYMLINK_NOFOLLOW)->status().mode);
  if (isFolder != (flags != 0)) throw SyscallError{isFolder ? EISDIR : ENOTDIR};
  if (endsInDots(path)) throw SyscallError{EINVAL};
  const Place place = placeOf(folder, path);
  place.volume.remove(thread, place.path, flags != 0);
}

void FileSystem::rename(Thread& thread, int fromFolder, const std::string& from, int toFolder,
                        const std::string& to, unsigned flags) {
  if ((flags & ~RENAME_NOREPLACE) != 0) throw SyscallError{EINVAL};
  const Place source = placeOf(fromFolder, from), target = placeOf(toFolder, to);
  if (&source.volume != &target.volume) throw SyscallError{EXDEV};
  if (endsInDots(from) || endsInDots(to)) throw SyscallError{EBUSY};
  if ((from.back() == '/' || to.back() == '/') &&
      !S_ISDIR(find(thread, fromFolder, from, AT_SYMLINK_NOFOLLOW)->status().mode)) {
    throw SyscallError{ENOTDIR};
  }
  if (flags != 0 && exists(thread, toFolder, to)) throw SyscallError{EEXIST};
  const std::string before = normal(source.path), after = normal(target.path);
  source.volume.rename(thread, source.path, target.path);
  const auto follow = [&](std::string& path) {
    const std::string whole = path.empty() ? "" : normal(path);
    if (isUnder(whole, before)) path = after + whole.substr(before.size());
  };
  follow(working_);
  for (const auto& [fd, entry] : files_.all()) follow(entry.file->path());
}

void FileSystem::makeFolder(Thread& thread, int folder, const std::string& path, mode_t mode) {
  if (exists(thread, folder, path)) throw SyscallError{EEXIST};
  const Place place = placeOf(folder, path);
  place.volume.makeFolder(thread, place.path, mode & (ACCESSPERMS | S_ISVTX) & ~mask_);
}

// The path is resolved, so that it does not grow with each change.
void FileSystem::changeFolder(OpenFile& folder) {
  if (!S_ISDIR(folder.status().mode)) throw SyscallError{ENOTDIR};
  const std::string whole = absolute(folder.path()), first = absolute("");
  const bool below = folder.path()[0] != '/' && first != "/" && isUnder(whole, first);
  working_ = below ? whole.substr(std::min(whole.size(), first.size() + 1)) : whole;
}

}  // namespace sspsim::engine
