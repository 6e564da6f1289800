/* Tries each way to change an object's file while it is attached, and counts its runs in it. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pmo.h>
#include <sys/mman.h>
#include <unistd.h>

#include "alloc_require.h"

#define FILE_OF_OBJECT "/pmem/o.pmo"
#define REQUIRE_BUSY(call) REQUIRE((errno = 0, (long)(call) == -1) && errno == EBUSY)

static void* map(int fd, int protection) { return mmap(NULL, 4096, protection, MAP_SHARED, fd, 0); }

int main(void) {
  pcreate("o", 4096, PMO_READ | PMO_WRITE, "k");
  const int fd = open(FILE_OF_OBJECT, O_RDWR);
  REQUIRE(fd >= 0 && close(open("/pmem/other", O_CREAT | O_WRONLY, 0600)) == 0);
  void* early = map(fd, PROT_READ | PROT_WRITE);
  REQUIRE(attach("o", PMO_WRITE, "k") == NULL && errno == EBUSY && munmap(early, 4096) == 0);

  long* count = attach("o", PMO_WRITE, "k");
  REQUIRE(count);
  REQUIRE_BUSY(unlink(FILE_OF_OBJECT));
  REQUIRE_BUSY(rename(FILE_OF_OBJECT, "/pmem/moved"));
  REQUIRE_BUSY(rename("/pmem/other", FILE_OF_OBJECT));
  REQUIRE_BUSY(open(FILE_OF_OBJECT, O_WRONLY | O_TRUNC));
  REQUIRE_BUSY(ftruncate(fd, 0));
  REQUIRE_BUSY(write(fd, "x", 1));
  REQUIRE_BUSY(map(fd, PROT_READ | PROT_WRITE));
  REQUIRE(mprotect(map(fd, PROT_READ), 4096, PROT_WRITE) == -1 && errno == EACCES);
  printf("%ld\n", (*count)++);
  REQUIRE(psync(count) == 0 && detach(count) == 0);
  /* The detach goes on in the background, and these wait for it. */
  REQUIRE(rename(FILE_OF_OBJECT, "/pmem/moved") == 0 && rename("/pmem/moved", FILE_OF_OBJECT) == 0);
  return 0;
}
