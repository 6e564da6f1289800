#include "calls.h"
/* After calls.h, which chooses the C library's dialect. */
#include <dirent.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

static struct stat status;
static char text[2 * PAGE];

static long mode_of(const char* path) { return stat(path, &status) ? -1L : (long)status.st_mode; }

/* A descriptor times 100, plus a count of pages. */
static void* reserve(void* both) {
  return (void*)(long)posix_fallocate((int)((long)both / 100), 0, (long)both % 100 * 16 * PAGE);
}

void files(void) {
  SHOW(open("a", O_RDONLY));
  SHOW(open("a", O_WRONLY));
  SHOW(open("", O_RDONLY));
  SHOW(open("a/", O_RDWR | O_CREAT, 0600));
  SHOW(umask(027));
  const int fd = (int)SHOW(open("a", O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  SHOW(mode_of("a"));
  SHOW(fchmod(fd, 0604) + mode_of("a"));
  SHOW(chmod("a", 0750) + mode_of("a"));
  SHOW(access("a", R_OK | W_OK | X_OK));
  SHOW(chmod("a", 0640) + access("a", X_OK));
  SHOW(access("a", 64));
  SHOW(open("a", O_RDWR | O_CREAT | O_EXCL, 0600));
  SHOW(open("a", O_RDONLY | O_DIRECTORY));
  SHOW(open("a/b", O_RDONLY));
  SHOW(mode_of("a/"));
  SHOW(fcntl(fd, F_GETFD));
  SHOW(fcntl(fd, F_GETFL));
  SHOW(fcntl(fd, F_DUPFD, 20));
  SHOW(fcntl(20, F_GETFD));
  SHOW(dup3(fd, 21, O_CLOEXEC) + fcntl(21, F_GETFD));
  SHOW(dup3(fd, fd, 0));
  SHOW(dup2(99, 22));
  SHOW(syscall(SYS_close_range, 20, 30, 0) + fcntl(21, F_GETFD));
  SHOW(write(fd, "abcdef", 6));
  SHOW(write(fd, NOWHERE, 1));
  SHOW(fcntl(fd, F_SETFL, O_APPEND) + fcntl(fd, F_GETFL));
  SHOW(lseek(fd, 1, SEEK_SET) + write(fd, "gh", 2));
  SHOW(lseek(fd, 0, SEEK_CUR));
  SHOW(lseek(fd, 2, SEEK_DATA));
  SHOW(lseek(fd, 2, SEEK_HOLE));
  SHOW(lseek(fd, 99, SEEK_DATA));
  const struct iovec halves[] = {{text, 3}, {text + 4, 30}};
  SHOW(preadv(fd, halves, 2, 1));
  printf("%s %s\n", text, text + 4);
  int ready = 0;
  SHOW(lseek(fd, 5, SEEK_SET) + ioctl(fd, FIONREAD, &ready));
  SHOW(ready);
  SHOW(isatty(fd));
  SHOW(ftruncate(fd, -1));
  SHOW(posix_fallocate(fd, 10, 90));
  SHOW(fstat(fd, &status) + status.st_size);
  SHOW(futimens(fd, (struct timespec[]){{5, 6}, {7, 8}}));
  SHOW(utimensat(AT_FDCWD, "a", (struct timespec[]){{9, 0}, {0, UTIME_OMIT}}, 0));
  SHOW(stat("a", &status) + status.st_atim.tv_sec * 100 + status.st_mtim.tv_nsec);
  struct statx extended;
  SHOW(statx(fd, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &extended) + extended.stx_size);
  SHOW(extended.stx_ino == status.st_ino && extended.stx_uid == geteuid());
  SHOW(fchown(fd, geteuid(), -1));
  const int other = open("b", O_WRONLY | O_CREAT, 0600), only_path = open("b", O_PATH);
  SHOW(fstat(other, &status) + (status.st_ino != extended.stx_ino));
  SHOW(read(other, text, 1));
  SHOW(read(only_path, text, 1));
  SHOW(fsync(only_path));
  SHOW(readlink("b", text, 9));
  SHOW(renameat2(AT_FDCWD, "a", AT_FDCWD, "b", RENAME_NOREPLACE));
  SHOW(rename("a", "b") + fstat(other, &status));
  SHOW(status.st_nlink);
  SHOW(rename("a", "c"));
  SHOW(rename("b", "c/"));
  SHOW(rename("b/", "c"));
  SHOW(syncfs(99));
  SHOW(lseek(fd, 1, SEEK_SET) + read(fd, NOWHERE, 2) == 0 ? lseek(fd, 0, SEEK_CUR) : 0);
  /* A descriptor's link leads to its file, which has lost its name to another. */
  sprintf(text, "/proc/self/fd/%d", other);
  SHOW(write(other, "old", 3) + lseek(open(text, O_RDONLY), 0, SEEK_END));
  SHOW(close(open(text, O_WRONLY | O_TRUNC)) + lseek(other, 0, SEEK_END) + lseek(fd, 0, SEEK_END));
  pthread_t growers[3];
  for (long i = 0; i < 3; i++) growers[i] = start(reserve, other * 100L + 3 - i);
  for (long i = 0; i < 3; i++) finish(growers[i]);
  SHOW(lseek(other, 0, SEEK_END));
  SHOW(rmdir("b"));
  SHOW(mkdir("b", 0700));
  SHOW(chdir("b"));
  SHOW(truncate("b", 3) + pread(fd, text, 9, 0));
  SHOW(unlink("b") + pread(fd, text, 9, 1));
  SHOW(unlink("b"));
  SHOW(unlink("."));
  SHOW(open(".", O_WRONLY));
  SHOW(read(open(".", O_RDONLY), text, 1));
  SHOW(setrlimit(RLIMIT_NOFILE, &(struct rlimit){4, 100}) + dup(0));
  SHOW(dup2(0, 4));
}

/* The same seeded calls on a few names and descriptors, most of which are of no use. */
void random_files(void) {
  static const int modes[] = {O_RDONLY, O_WRONLY, O_RDWR, O_RDWR},
                   more[] = {0,        O_CREAT,     O_CREAT, O_CREAT | O_EXCL, O_CREAT | O_APPEND,
                             O_APPEND, O_DIRECTORY, O_TRUNC};
  static const char* const names[] = {"a", "b", "c", "a/b", "./c"};
  unsigned seed = 1;
  for (int step = 0; step < 3000; step++) {
    const int fd = 3 + rand_r(&seed) % 5, pick = rand_r(&seed), what = rand_r(&seed) % 16;
    const long size = rand_r(&seed) % 700, offset = rand_r(&seed) % 6000 - 100;
    const char *name = names[pick % 5], *other = names[pick / 5 % 5];
    memset(text, what < 3 ? 0 : step, size);
    errno = 0;
    switch (what) {
      case 0:
        SHOW(read(fd, text, size));
        break;
      case 1:
        SHOW(pread(fd, text, size, offset));
        break;
      case 2:
        SHOW(readv(fd, (struct iovec[]){{text, size / 2}, {text + size / 2, size / 2}}, 2));
        break;
      case 3:
        SHOW(write(fd, text, size));
        break;
      case 4:
        SHOW(pwrite(fd, text, size, offset));
        break;
      case 5:
        SHOW(lseek(fd, offset - 1000, pick % 3));
        break;
      case 6:
        SHOW(ftruncate(fd, offset));
        break;
      case 7:
        SHOW(pick % 4 ? close(fd) : dup2(3 + pick / 4 % 5, fd));
        break;
      case 8:
        SHOW(pick / 25 % 2 ? unlink(name) : rename(name, other));
        break;
      case 9:
        SHOW(fstat(fd, &status) ? -1 : status.st_size * 2 + (long)status.st_nlink);
        break;
      case 10:
        SHOW(stat(name, &status) ? -1 : status.st_size);
        break;
      case 11:
        SHOW(flock(fd, LOCK_NB | (int[]){LOCK_SH, LOCK_EX, LOCK_UN}[pick % 3]));
        break;
      case 12: {
        struct flock lock = {(short)(pick % 3), SEEK_SET, offset, size * 4 - 200, 0};
        SHOW(fcntl(fd, pick / 3 % 2 ? F_SETLK : F_OFD_SETLK, &lock));
        break;
      }
      default:
        if (SHOW(open(name, modes[pick / 5 % 4] | more[pick / 20 % 8], 0600)) == 8) close(8);
    }
    long sum = 0;
    for (long i = 0; what < 3 && i < size; i++) sum += (i + 1) * text[i];
    if (sum) SHOW(sum);
  }
}

static void list(const char* folder) {
  struct dirent** entries;
  const long count = SHOW(scandir(folder, &entries, NULL, alphasort));
  for (long i = 0; i < count; i++) printf("%s %d\n", entries[i]->d_name, entries[i]->d_type);
}

void folders(void) {
  char first[PAGE];
  const long length = (long)strlen(getcwd(first, sizeof first));
  SHOW(getcwd(text, 2) ? 0 : -1);
  SHOW(mkdir("d", 0777) + mode_of("d"));
  SHOW(mkdir("d", 0777));
  SHOW(mkdir("x/y", 0777));
  const int folder = open("d", O_RDONLY | O_DIRECTORY);
  SHOW(mkdirat(folder, "e", 0700) + close(openat(folder, "f", O_WRONLY | O_CREAT, 0600)));
  list("d");
  SHOW(rmdir("d"));
  SHOW(rmdir("d/e/."));
  SHOW(mkdir("gone", 0700));
  const int gone = open("gone", O_RDONLY);
  SHOW(rmdir("gone") + mkdir("gone", 0700) ? 0 : openat(gone, "f", O_WRONLY | O_CREAT, 0600));
  SHOW(unlinkat(folder, "e", 0));
  SHOW(chdir("d/e") + mode_of("../f"));
  puts(getcwd(text, sizeof text) + length);
  SHOW(rename("../../d", "../../g") + fstatat(folder, "f", &status, 0));
  puts(getcwd(text, sizeof text) + length);
  SHOW(fchdir(folder) + unlink("f"));
  SHOW(chdir("..") + strcmp(getcwd(text, sizeof text), first));
  /* The test has made these: link leads to g, and dangling nowhere. */
  SHOW(lstat("link", &status) + S_ISLNK(status.st_mode));
  SHOW(readlink("link", text, sizeof text));
  SHOW(mode_of("link/e"));
  SHOW(mode_of("dangling"));
  SHOW(open("link", O_RDONLY | O_NOFOLLOW));
  SHOW(open("dangling", O_WRONLY | O_CREAT | O_EXCL, 0600));
  puts(realpath("link/e/..", text) + length);
  DIR* const listing = opendir(".");
  while (readdir(listing)) continue;
  SHOW(unlink("link"));
  rewinddir(listing);
  int count = 0;
  while (readdir(listing)) count++;
  SHOW(count);
  SHOW(chdir("/") + mode_of("usr/.") / S_IFDIR);
  puts(getcwd(text, sizeof text));
}

static void* wait_for_lock(void* fd) { return (void*)(long)flock((int)(long)fd, LOCK_EX); }

static void ask(int fd, int command, long first, long length) {
  struct flock lock = {F_WRLCK, SEEK_SET, first, length, 0};
  SHOW(fcntl(fd, command, &lock));
  printf("%d %ld %ld %d\n", lock.l_type, lock.l_start, lock.l_len, lock.l_pid == getpid());
}

void locks(void) {
  const int one = open("a", O_RDWR | O_CREAT, 0600), two = open("a", O_RDWR);
  SHOW(fcntl(one, F_SETLK, &(struct flock){F_WRLCK, SEEK_SET, 10, 30, 0}));
  SHOW(fcntl(one, F_SETLK, &(struct flock){F_UNLCK, SEEK_SET, 20, 5, 0}));
  SHOW(fcntl(one, F_SETLK, &(struct flock){F_WRLCK, SEEK_SET, 40, 0, 0}));
  ask(two, F_GETLK, 0, 0);
  ask(two, F_OFD_GETLK, 0, 12);
  ask(two, F_OFD_GETLK, 20, 5);
  ask(two, F_OFD_GETLK, 30, 1);
  close(dup(two));
  ask(two, F_OFD_GETLK, 0, 0);
  SHOW(fcntl(two, F_OFD_SETLK, &(struct flock){F_RDLCK, SEEK_SET, 0, 1, 0}));
  ask(one, F_GETLK, 0, 0);
  SHOW(flock(one, LOCK_EX));
  SHOW(flock(two, LOCK_SH | LOCK_NB));
  const pthread_t waiter = start(wait_for_lock, two);
  usleep(1000);
  SHOW(pthread_tryjoin_np(waiter, NULL));
  SHOW(close(one) + finish(waiter));
}

void devices(void) {
  const int null = open("/dev/null", O_RDWR), zero = open("/dev/zero", O_RDWR);
  SHOW(pwrite(null, "a", 1, 5) + read(null, text, 9) + lseek(null, 7, SEEK_SET));
  SHOW(fstat(null, &status) + status.st_mode + (long)minor(status.st_rdev));
  SHOW(read(zero, memset(text, 1, 9), 8) + text[7] + text[8]);
  SHOW(*(char*)mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, zero, 0));
  SHOW(write(open("/dev/full", O_WRONLY), "a", 1));
  SHOW(read(open("/dev/urandom", O_RDONLY), text, sizeof text));
  SHOW(open("/dev/null/x", O_RDONLY));
  SHOW(open("/dev/no such thing", O_RDONLY));
  SHOW(fsync(null));
  const int file = open("a", O_RDWR | O_CREAT, 0600);
  SHOW(write(file, "abc", 3));
  char path[64];
  sprintf(path, "/dev/fd/%d", file);
  SHOW(read(open(path, O_RDONLY), text, 9));
  SHOW(strcmp(realpath(path, NULL), realpath("a", NULL)));
  SHOW(strcmp(realpath("/proc/self/cwd", NULL), getcwd(NULL, 0)));
  puts(strrchr(realpath("/proc/self/exe", NULL), '/'));
  SHOW(read(open("/proc/self/exe", O_RDONLY), text, 4) + text[1]);
  SHOW(atoi(realpath("/proc/self", NULL) + 6) == getpid());
  list("/proc/self/fd");
  text[read(open("/proc/self/cmdline", O_RDONLY), text, sizeof text)] = 0;
  puts(text + strlen(text) + 1);
  FILE* const fields = fopen("/proc/self/stat", "r");
  SHOW(fscanf(fields,
              "%*d %s %*c %*d %*d %*d %*d %*d %*u %*u %*u %*u %*u %*u %*u %*d %*d %*d %*d %s", text,
              path));
  printf("%s has %s thread\n", text, path);
  FILE* const maps = fopen("/proc/self/maps", "r");
  for (unsigned long first, end; fscanf(maps, "%lx-%lx %s%[^\n]", &first, &end, path, text) == 4;) {
    if ((uintptr_t)devices - first < end - first) printf("%s %s\n", path, strrchr(text, '/'));
    if ((uintptr_t)path - first < end - first) printf("%s %s\n", path, strrchr(text, ' '));
  }
}
