/* phases SLOW FAST: so many transactions of four lines, and then so many of one. */
#include <ssp_isa.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  long* root = pm_root(4096);
  const long slow = atol(argv[1]), all = slow + atol(argv[2]);
  ROI_BEGIN();
  for (long i = 0; i < all; i++) {
    ATOMIC {
      for (long line = 0; line < (i < slow ? 4 : 1); line++) root[8 * line] = i;
    }
  }
  ROI_END();
}
