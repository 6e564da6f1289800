#include "calls.h"
/* After calls.h, which chooses the C library's dialect. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

static char bytes[200000];
static int ends[2];

static void* drain(void* fd) {
  long total = 0;
  for (long got; (got = read((int)(long)fd, bytes, 7000)) > 0;) total += got;
  return (void*)total;
}

static void* write_later(void* fd) {
  usleep(2000);
  return (void*)write((int)(long)fd, &(uint64_t){3}, 8);
}

static int events_of(int fd) {
  struct pollfd wanted = {fd, POLLIN | POLLOUT, 0};
  return poll(&wanted, 1, 0) * 100 + wanted.revents;
}

void pipes(void) {
  int ready = 0;
  SHOW(pipe2(ends, O_TRUNC));
  SHOW(pipe2(ends, O_NONBLOCK) + ends[0] * 10L + ends[1]);
  SHOW(fcntl(ends[1], F_GETFL));
  SHOW(read(ends[0], bytes, 1));
  SHOW(read(ends[1], bytes, 1));
  SHOW(lseek(ends[0], 0, SEEK_CUR));
  SHOW(pwrite(ends[1], bytes, 1, 0));
  SHOW(events_of(ends[0]) * 1000 + events_of(ends[1]));
  SHOW(fcntl(ends[1], F_SETPIPE_SZ, 5000));
  SHOW(write(ends[1], bytes, sizeof bytes));
  SHOW(write(ends[1], bytes, 1));
  SHOW(events_of(ends[0]) * 1000 + events_of(ends[1]));
  SHOW(ioctl(ends[0], FIONREAD, &ready));
  SHOW(ready);
  SHOW(fcntl(ends[0], F_SETFL, 0) + fcntl(ends[1], F_SETFL, 0));
  SHOW(readv(ends[0], (struct iovec[]){{bytes, ready}, {bytes, 1}}, 2));
  const pthread_t reader = start(drain, ends[0]);
  SHOW(write(ends[1], bytes, sizeof bytes));
  SHOW(close(ends[1]) + finish(reader));
  SHOW(events_of(ends[0]));
  SHOW(pipe(ends) + close(ends[0]) + events_of(ends[1]));
  signal(SIGPIPE, SIG_IGN);
  SHOW(write(ends[1], bytes, 1));

  uint64_t count = 0;
  const int event = eventfd(2, EFD_NONBLOCK), semaphore = eventfd(2, EFD_SEMAPHORE);
  SHOW(write(event, &(uint64_t){5}, 8) + read(event, &count, 8));
  SHOW(count);
  SHOW(read(event, &count, 8));
  SHOW(read(semaphore, &count, 4));
  SHOW(read(semaphore, &count, 8) + events_of(semaphore));
  SHOW(count);
  SHOW(write(event, &(uint64_t){~0ULL}, 8));
}

static int watch(int epoll, int operation, int fd, uint32_t events) {
  return epoll_ctl(epoll, operation, fd, &(struct epoll_event){events, {.fd = fd}});
}

/* The first event's descriptor and bits. */
static long next_event(int epoll, int timeout) {
  struct epoll_event found;
  const int count = epoll_wait(epoll, &found, 1, timeout);
  return count > 0 ? found.data.fd * 100L + found.events : count;
}

void polling(void) {
  const int epoll = epoll_create1(0), event = eventfd(0, 0);
  SHOW(pipe(ends) + events_of(99) + events_of(-1));
  long before = nanoseconds(CLOCK_MONOTONIC);
  SHOW(poll(NULL, 0, 3) + next_event(epoll, 2));
  SHOW(nanoseconds(CLOCK_MONOTONIC) - before >= 5 * MS);
  SHOW(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN | EPOLLET));
  SHOW(watch(epoll, EPOLL_CTL_ADD, ends[0], EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_MOD, event, EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, open("/proc/self/exe", O_RDONLY), EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, epoll, EPOLLIN));
  SHOW(watch(event, EPOLL_CTL_ADD, ends[0], EPOLLIN));
  SHOW(watch(epoll, EPOLL_CTL_ADD, event, EPOLLIN | EPOLLONESHOT));
  pthread_t writer = start(write_later, ends[1]);
  SHOW(next_event(epoll, -1) + finish(writer));
  SHOW(next_event(epoll, 0));
  SHOW(write(ends[1], "a", 1) + events_of(epoll));
  SHOW(next_event(epoll, 0));
  writer = start(write_later, event);
  SHOW(next_event(epoll, 10000) + finish(writer));
  SHOW(next_event(epoll, 0));
  SHOW(watch(epoll, EPOLL_CTL_MOD, event, EPOLLIN) + watch(epoll, EPOLL_CTL_MOD, ends[0], EPOLLIN));
  for (int i = 0; i < 3; i++) SHOW(next_event(epoll, 0));
  SHOW(close(event) + close(ends[1]) + next_event(epoll, 0));
  SHOW(watch(epoll, EPOLL_CTL_DEL, ends[0], 0) + next_event(epoll, 0));

  const int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK);
  uint64_t expiries = 0;
  fd_set reads;
  FD_ZERO(&reads);
  FD_SET(timer, &reads);
  struct timeval patience = {0, 500};
  SHOW(read(timer, &expiries, 8));
  SHOW(select(timer + 1, &reads, NULL, NULL, &patience) + FD_ISSET(timer, &reads) +
       patience.tv_usec);
  SHOW(timerfd_settime(timer, 0, &(struct itimerspec){{0, MS}, {0, MS}}, NULL));
  FD_SET(timer, &reads);
  patience.tv_sec = 100;
  SHOW(select(timer + 1, &reads, NULL, NULL, &patience) + FD_ISSET(timer, &reads));
  SHOW(patience.tv_sec < 100 && patience.tv_sec > 50);
  SHOW(usleep(5000) + read(timer, &expiries, 8));
  SHOW(expiries >= 5);
  FD_SET(50, &reads);
  SHOW(select(51, &reads, NULL, NULL, NULL));
  SHOW(ppoll(NULL, 0, &(struct timespec){0, -1}, NULL));
}
