/* A parallel loop in OpenMP. */
#include <stdio.h>

int main(void) {
  long sum = 0, threads = 0;
#pragma omp parallel reduction(+ : threads)
  {
    threads++;
#pragma omp for reduction(+ : sum) schedule(dynamic, 100)
    for (long i = 0; i < 20000; i++) sum += i * i % 7;
  }
  printf("%ld threads, sum %ld\n", threads, sum);
}
