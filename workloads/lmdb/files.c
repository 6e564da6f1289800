/* The build passes --wrap=NAME to the linker for each wrapper here, so LMDB's calls reach it. */
#include "files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "../common/access.h"

enum { DATA_FILE = 1 << 20, LOCK_FILE };

char* data_file;

// NOLINTBEGIN(bugprone-reserved-identifier)
int __real_open(const char* path, int flags, mode_t mode);
int __wrap_open(const char* path, int flags, mode_t mode) {
  if (strncmp(path, DATA_PATH, strlen(DATA_PATH))) return __real_open(path, flags, mode);
  return strcmp(path, DATA_PATH) ? LOCK_FILE : DATA_FILE;
}

void* __real_mmap(void* at, size_t size, int protection, int flags, int file, off_t offset);
void* __wrap_mmap(void* at, size_t size, int protection, int flags, int file, off_t offset) {
  if (file == DATA_FILE) return data_file;
  if (file != LOCK_FILE) return __real_mmap(at, size, protection, flags, file, offset);
  return __real_mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* LMDB reads only its two headers this way, and takes an empty file for a new database. */
ssize_t __real_pread(int file, void* to, size_t size, off_t offset);
ssize_t __wrap_pread(int file, void* to, size_t size, off_t offset) {
  static const char blank[LINE];
  if (file != DATA_FILE) return __real_pread(file, to, size, offset);
  if (!memcmp(data_file, blank, sizeof blank)) return 0;
  memcpy(to, data_file + offset, size);
  return (ssize_t)size;
}

ssize_t __real_pwrite(int file, const void* from, size_t size, off_t offset);
ssize_t __wrap_pwrite(int file, const void* from, size_t size, off_t offset) {
  if (file != DATA_FILE) return __real_pwrite(file, from, size, offset);
  memcpy(data_file + offset, from, size);
  return (ssize_t)size;
}

int __real_fstatfs(int file, struct statfs* status);
int __wrap_fstatfs(int file, struct statfs* status) {
  if (file < DATA_FILE) return __real_fstatfs(file, status);
  *status = (struct statfs){0};
  return 0;
}

int __real_fcntl(int file, int command, void* argument);
int __wrap_fcntl(int file, int command, void* argument) {
  return file < DATA_FILE ? __real_fcntl(file, command, argument) : 0;
}

off_t __real_lseek(int file, off_t offset, int from);
off_t __wrap_lseek(int file, off_t offset, int from) {
  return file < DATA_FILE ? __real_lseek(file, offset, from) : 0;
}

int __real_ftruncate(int file, off_t size);
int __wrap_ftruncate(int file, off_t size) {
  return file < DATA_FILE ? __real_ftruncate(file, size) : 0;
}
// NOLINTEND(bugprone-reserved-identifier)
