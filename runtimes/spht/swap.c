/* The swap area. Its page cache is DRAM of the runtime's own, written through to the device. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "spht.h"

struct swapped_page {
  bool present;
  /* Odd from when the heap's older page is mapped until the cache's has been copied over it. */
  atomic_uint fills;
};

static struct swap {
  int device;
  char* cache; /* NULL if there is none. */
  struct swapped_page* pages;
} swap;

void spht_swap_open(void) {
  swap = (struct swap){.device = -1};
  if (spht.paging != SWAP) return;
  spht_require((swap.device = open("/dev/swap", O_RDWR)) >= 0, "open /dev/swap");
  swap.pages = rt_memory(spht.heap_size / PAGE * sizeof *swap.pages);
  if (host_parameter("spht.swap_cache")) swap.cache = rt_memory(spht.heap_size);
}

void spht_swap_close(void) {
  if (swap.device >= 0) close(swap.device);
}

void spht_swap_out(uint64_t page) {
  const void* from = page_address(page);
  /* Without the global lock, a transaction could write the page after it has been copied. */
  if (!spht_locked) spht_require(!mprotect(page_address(page), PAGE, PROT_READ), "protect a page");
  if (swap.cache) {
    copy_bytes(swap.cache + page * PAGE, from, PAGE);
    from = swap.cache + page * PAGE;
  }
  spht_require(pwrite(swap.device, from, PAGE, (off_t)(page * PAGE)) == PAGE, "write to swap");
  swap.pages[page].present = true;
}

bool spht_swap_in(uint64_t page) {
  if (spht.paging != SWAP || !swap.pages[page].present) return false;
  if (!swap.cache) {
    spht_map(page, 1, swap.device, page * PAGE);
    return true;
  }
  atomic_fetch_add(&swap.pages[page].fills, 1);
  spht_map_from_heap(page);
  copy_bytes(page_address(page), swap.cache + page * PAGE, PAGE);
  atomic_fetch_add(&swap.pages[page].fills, 1);
  return true;
}

static void read_within_page(void* to, uint64_t offset, size_t size) {
  atomic_uint* fills = &swap.pages[offset / PAGE].fills;
  unsigned before;
  do {
    while ((before = PEEK(*fills)) % 2) _mm_pause();
    copy_bytes(to, (const char*)HEAP_BASE + offset, size);
    atomic_thread_fence(memory_order_acquire);
  } while (PEEK(*fills) != before);
}

void spht_read_unisolated(void* to, uint64_t offset, size_t size) {
  if (!swap.cache) {
    copy_bytes(to, (const char*)HEAP_BASE + offset, size);
    return;
  }
  for (size_t done = 0, part; done < size; done += part) {
    part = least(size - done, PAGE - (offset + done) % PAGE);
    read_within_page((char*)to + done, offset + done, part);
  }
}
