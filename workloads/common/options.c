/* The command line, and the messages that end a run. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "access.h"

#define MAX_COUNT 1000000000
#define MAX_FLAGS 24
#define UNSET UINT64_MAX
/* A transaction touches two pages or more, so this fills 64 TLBs of 64 entries, or 8 of 1,024. */
#define WARMUP 4096

/* The engine then announces x86-64-v2, so that the C library runs the same routines on any host. */
__asm__(".globl sspsim_baseline\n.set sspsim_baseline, 0");

struct options options = {.threads = 1,
                          .tx = 100000,
                          .warmup = UNSET,
                          .size = 100000,
                          .seed = 1,
                          .check = 1,
                          .preload = 16};

static uint64_t recover;

static struct flag flags[MAX_FLAGS] = {
    {.name = "threads", .value = &options.threads, .least = 1, .most = 64},
    {.name = "tx", .value = &options.tx, .most = MAX_COUNT},
    {.name = "warmup", .value = &options.warmup, .most = MAX_COUNT},
    {.name = "size", .value = &options.size, .least = 1, .most = MAX_COUNT, .shapes_heap = true},
    {.name = "seed", .value = &options.seed, .most = UINT64_MAX},
    {.name = "check", .value = &options.check, .words = {"0", "1"}},
    {.name = "preload", .value = &options.preload, .most = 1 << 20},
    {.name = "recover", .value = &recover, .words = {"0", "1"}},
    {.name = "steal", .value = &options.steal, .words = {"0", "1"}},
#ifdef SSPSIM_ISOLATED
    {.name = "rehearse", .value = &options.rehearse, .most = 100},
#endif
};

static void print_error(const char* format, va_list arguments) {
  fprintf(stderr, "%s: ", options.program);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
}

void fail(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_error(format, arguments);
  va_end(arguments);
  exit(1);
}

void refuse(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  print_error(format, arguments);
  va_end(arguments);
  exit(2);
}

/* Only a run that succeeds closes its pool: a failure may come in the middle of a transaction. */
static void close_heap(void) {
#ifdef SSPSIM_SOFTWARE
  rt_close();
#endif
}

void report(uint64_t items, uint64_t digest) {
  close_heap();
  printf("%s: threads %" PRIu64 ", transactions %" PRIu64 ", items %" PRIu64 ", digest %016" PRIx64
         " ok\n",
         options.program, options.threads, options.tx, items, digest);
}

void report_unchecked(void) {
  close_heap();
  printf("%s: threads %" PRIu64 ", transactions %" PRIu64 ", not checked\n", options.program,
         options.threads, options.tx);
}

void accept_flag(struct flag flag) {
  struct flag* spare = flags;
  while (spare->name) spare++;
  if (spare == &flags[MAX_FLAGS - 1]) fail("too many options: raise MAX_FLAGS");
  *spare = flag;
}

void accept_layout_flag(uint64_t* textbook) {
  accept_flag(
      (struct flag){"layout", textbook, .words = {"lean", "textbook"}, .shapes_heap = true});
}

static const struct flag* find_flag(const char* argument) {
  for (const struct flag* flag = flags; flag->name; flag++)
    if (!strncmp(argument, "--", 2) && !strcmp(argument + 2, flag->name)) return flag;
  char known[MAX_FLAGS * 24] = "";
  for (const struct flag* flag = flags; flag->name; flag++)
    snprintf(strchr(known, 0), sizeof known - strlen(known), " --%s", flag->name);
  refuse("unknown option '%s'; the options are%s", argument, known);
}

static uint64_t read_word(const struct flag* flag, const char* text) {
  if (strcmp(text, flag->words[0]) && strcmp(text, flag->words[1]))
    refuse("--%s needs %s or %s, not '%s'", flag->name, flag->words[0], flag->words[1], text);
  return !strcmp(text, flag->words[1]);
}

static uint64_t read_number(const struct flag* flag, const char* text) {
  char* end;
  errno = 0;
  const uint64_t value = strtoull(text, &end, 10);
  if (*text < '0' || *text > '9' || *end || errno || value < flag->least || value > flag->most)
    refuse("--%s needs a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'", flag->name,
           flag->least, flag->most, text);
  return value;
}

/* Set-up has not begun, so a runtime's recovery is timed. A hardware design's is already over. */
static _Noreturn void only_recover(void) {
#ifdef SSPSIM_SOFTWARE
  rt_open();
#endif
  close_heap();
  printf("%s: recovered, not checked\n", options.program);
  exit(0);
}

void parse_options(const char* program, int argc, char** argv) {
  options.program = program;
  for (int i = 1; i < argc; i += 2) {
    const struct flag* flag = find_flag(argv[i]);
    const char* text = i + 1 < argc ? argv[i + 1] : "";
    *flag->value = flag->words[0] ? read_word(flag, text) : read_number(flag, text);
  }
  if (options.warmup == UNSET) options.warmup = options.tx < WARMUP ? options.tx : WARMUP;
  if (recover) only_recover();
}

void describe_heap(char* text, size_t capacity) {
  snprintf(text, capacity, "%s", options.program);
  const char* separator = " with";
  for (const struct flag* flag = flags; flag->name; flag++) {
    /* An option at its first word is left out, so that adding one keeps stored labels valid. */
    if (!flag->shapes_heap || (flag->words[0] && *flag->value == 0)) continue;
    char number[24];
    snprintf(number, sizeof number, "%" PRIu64, *flag->value);
    snprintf(strchr(text, 0), capacity - strlen(text), "%s %s %s", separator, flag->name,
             flag->words[0] ? flag->words[1] : number);
    separator = ",";
  }
}
