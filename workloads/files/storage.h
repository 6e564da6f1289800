/* The files, and their sizes. Under gpmo and lpmo objects.c keeps them, and otherwise array.c. */
#ifndef WORKLOADS_FILES_STORAGE_H
#define WORKLOADS_FILES_STORAGE_H

#include "../common/access.h"
#include "../common/random.h"

#define LOG_BYTES (256u << 10)
#define PAGE 4096

struct state {
  uint64_t version, length;
};

/* Its bytes follow from its number and version, so that any torn write shows. */
struct file {
  _Alignas(LINE) struct state state;
  _Alignas(LINE) char bytes[];
};

extern uint64_t file_kib, room_kib;

static inline uint64_t log_number(void) { return options.size; }
static inline uint64_t whole_pages(uint64_t bytes) { return (bytes + PAGE - 1) / PAGE * PAGE; }

/* Each file has a length of its own, from half the mean to one and a half times it. */
static inline uint64_t usual_length(uint64_t number) {
  return (file_kib << 9) + scramble(number) % ((file_kib << 10) / LINE + 1) * LINE;
}
static inline uint64_t file_size(uint64_t number) {
  const uint64_t room = number == log_number() ? LOG_BYTES : room_kib << 10;
  return whole_pages(LINE + usual_length(number) + room);
}
static inline uint64_t capacity(uint64_t number) { return file_size(number) - LINE; }
static inline uint64_t slot_bytes(void) {
  return whole_pages(LINE + (3 * file_kib << 9) + (room_kib << 10));
}
static inline uint64_t max_file_bytes(void) { return slot_bytes() + LOG_BYTES; }

/* Calls open_heap. */
void open_files(void);
/* Does nothing if the file exists. */
void create_file(uint64_t number);
struct file* open_file(uint64_t number, bool writes);
void close_file(uint64_t number, struct file* file);

/* BEGIN_ACCESS and END_ACCESS bound a transaction on an open file. */
#ifdef SSPSIM_DIRECT
void begin_access(void);
void end_access(struct file* file, bool wrote);
#define BEGIN_ACCESS() begin_access()
#define END_ACCESS(file, wrote) end_access(file, wrote)
#else
#define BEGIN_ACCESS() TX_BEGIN()
#define END_ACCESS(file, wrote) TX_END()
#endif

#endif
