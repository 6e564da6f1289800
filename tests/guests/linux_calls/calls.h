/* What the files of this folder share. Each line of output is a call and Linux's answer to it. */
#ifndef LINUX_CALLS_H
#define LINUX_CALLS_H

#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096L
#define MS 1000000L
static void* volatile const NOWHERE = (void*)8;

static inline long show(const char* text, long result) {
  printf("%s = %ld %s\n", text, result, result == -1 ? strerror(errno) : "");
  return result;
}
#define SHOW(...) show(#__VA_ARGS__, (long)(__VA_ARGS__))
/* For a result that may differ, such as an address: only whether it failed. */
#define TRY(...) show(#__VA_ARGS__, (long)(__VA_ARGS__) == -1 ? -1 : 0)

static inline pthread_t start(void* (*function)(void*), long argument) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, function, (void*)argument) != 0) abort();
  return thread;
}

static inline long finish(pthread_t thread) {
  void* result;
  pthread_join(thread, &result);
  return (long)result;
}

static inline long nanoseconds(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 * MS + now.tv_nsec;
}

/* These work in the current folder. */
void files(void), random_files(void), folders(void), locks(void), mappings(void);
void devices(void), memory(void), pipes(void), polling(void);
void signals(void), timers(void), threads(void), process(void);

#endif
