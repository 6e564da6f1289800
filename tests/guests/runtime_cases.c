/* Programs for any software runtime. The first argument names one. */
#include <runtime.h>
#include <ssp_isa.h>
#include <stdint.h>
#include <string.h>

#include "runtime_require.h"

#define PAGE 4096
#define MOST_BLOCKS 64

void stress(int argc, char** argv);
/* Linked only with ReCoW and ArchTM, and the rest only with ReCoW. */
__attribute__((weak)) void snapshots(int argc, char** argv);
__attribute__((weak)) void object_calls(int argc, char** argv);
__attribute__((weak)) void damaged_checkpoint(int argc, char** argv);

static void write_alone(void* logical, const void* from, size_t size) {
  rt_begin();
  rt_write(logical, from, size);
  rt_commit();
}

/* pages PAGES LINES: a transaction for each page writes its first lines, with no other thread. */
static void pages(int argc, char** argv) {
  REQUIRE(argc == 3);
  const size_t count = atoi(argv[1]), size = atoi(argv[2]) * (size_t)64;
  static char written[PAGE], found[PAGE];
  SETUP_BEGIN();
  rt_open();
  char* root = rt_root((count + 1) * PAGE);
  write_alone(root + count * PAGE, "first", 5); /* Takes the thread's chunks or segment. */
  ROI_BEGIN();
  for (size_t page = 0; page < count; page++) {
    memset(written, (int)page + 1, size);
    write_alone(root + page * PAGE, written, size);
  }
  ROI_END();
  for (size_t page = 0; page < count; page++) {
    memset(written, (int)page + 1, size);
    rt_read(found, root + page * PAGE, PAGE);
    REQUIRE(!memcmp(found, written, PAGE));
  }
}

static size_t take_all(void** blocks, size_t size) {
  size_t count = 0;
  rt_begin();
  while ((blocks[count] = rt_alloc(size))) REQUIRE(++count < MOST_BLOCKS);
  rt_commit();
  return count;
}

static void full(int argc, char** argv) {
  (void)argc, (void)argv;
  void *blocks[MOST_BLOCKS], *again[MOST_BLOCKS];
  SETUP_BEGIN();
  rt_open();
  REQUIRE(!rt_root(SIZE_MAX) && !rt_root(1ULL << 30) && rt_root_size() == 0);
  void* root = rt_root(100);
  REQUIRE(rt_root_size() == PAGE && rt_root(PAGE) == root && !rt_root(PAGE + 1));
  const size_t size = 500000, count = take_all(blocks, size);
  REQUIRE(count >= 12 && take_all(again, SIZE_MAX) == 0);
  rt_begin();
  rt_free(blocks[1]);
  rt_free(blocks[2]);
  REQUIRE(!rt_alloc(size)); /* A free takes effect at commit. */
  rt_commit();
  rt_close();

  rt_open();
  REQUIRE(rt_root(100) == root && take_all(again, size) == 2);
  REQUIRE((again[0] == blocks[1] && again[1] == blocks[2]) ||
          (again[0] == blocks[2] && again[1] == blocks[1]));
}

static void misuse(int argc, char** argv) {
  REQUIRE(argc == 2);
  SETUP_BEGIN();
  rt_open();
  char *root = rt_root(PAGE), byte = 0;
  if (!strcmp(argv[1], "unopened")) rt_write(root, &byte, 1);
  rt_begin();
  char* block = rt_alloc(128);
  if (!strcmp(argv[1], "nested")) rt_begin();
  if (!strcmp(argv[1], "stray")) rt_read(&byte, root + (1 << 20), 1);
  if (!strcmp(argv[1], "inside")) rt_free(block + 64);
  if (!strcmp(argv[1], "twice")) rt_free(block);
  rt_free(block);
  rt_commit();
}

int main(int argc, char** argv) {
  const struct {
    const char* name;
    void (*run)(int, char**);
  } cases[] = {{"stress", stress},
               {"pages", pages},
               {"full", full},
               {"misuse", misuse},
               {"snapshots", snapshots},
               {"calls", object_calls},
               {"damaged", damaged_checkpoint}};
  for (size_t i = 0; argc > 1 && i < sizeof cases / sizeof *cases; i++) {
    if (strcmp(argv[1], cases[i].name)) continue;
    cases[i].run(argc - 1, argv + 1);
    puts("ok");
    return 0;
  }
  return 2;
}
