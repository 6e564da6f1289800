/* The paper's attacker, who has no key: flips the lowest bit of one byte of an object's file. */
#include <fcntl.h>
#include <pmo.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char** argv) {
  if (argc != 3) return fputs("usage: tamper /pmem/NAME.pmo OFFSET\n", stderr), 1;
  const int file = open(argv[1], O_RDWR);
  const long offset = strtol(argv[2], NULL, 0);
  char byte;
  if (pread(file, &byte, 1, offset) != 1) return fputs("there is no such byte\n", stderr), 1;
  byte ^= 1;
  return pwrite(file, &byte, 1, offset) != 1;
}
