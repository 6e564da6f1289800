#pragma once

#include <memory>
#include <string>

#include "engine/os/files/file_table.h"
#include "engine/os/files/volume.h"

namespace sspsim::engine {

// Leads the guest's paths to their volumes. A `folder` is the descriptor from which a relative path
// starts, or AT_FDCWD. Calls throw SyscallError.
class FileSystem {
 public:
  FileSystem(const FileTable& files, Volume& host, Volume& dax, Volume& kernel);

  std::shared_ptr<OpenFile> open(Thread& thread, int folder, const std::string& path, int flags,
                                 mode_t mode = 0);
  // Only to be looked at, or to have its mode or times changed. `flags` are those of fstatat.
  std::shared_ptr<OpenFile> find(Thread& thread, int folder, const std::string& path,
                                 int flags = 0);
  void checkAccess(Thread& thread, int folder, const std::string& path, int wanted, int flags);
  void remove(Thread& thread, int folder, const std::string& path, int flags);
  void rename(Thread& thread, int fromFolder, const std::string& from, int toFolder,
              const std::string& to, unsigned flags);
  void makeFolder(Thread& thread, int folder, const std::string& path, mode_t mode);

  void changeFolder(OpenFile& folder);
  std::string workingFolder() const { return absolute(working_); }
  // Of an OpenFile's path.
  std::string absolute(const std::string& path) const;
  mode_t setCreationMask(mode_t mask) { return std::exchange(mask_, mask & ACCESSPERMS); }

 private:
  struct Place {
    Volume& volume;
    std::string path;
  };

  Place placeOf(int folder, const std::string& path) const;
  Place placeOfKept(const std::string& path) const;
  bool exists(Thread& thread, int folder, const std::string& path);

  const FileTable& files_;
  Volume &host_, &dax_, &kernel_;
  // A path that is kept is absolute, or relative to the host's working folder, where the guest
  // starts. So a run's inputs keep the names that the guest gave them.
  std::string working_;
  mode_t mask_ = S_IWGRP | S_IWOTH;
};

}  // namespace sspsim::engine
