// blocks: ATOMIC { } with what only C++ has, and containers that outlive the run.
#include <ssp_isa.h>

#include <cstdio>
#include <map>
#include <string>
#include <vector>

using Text = std::basic_string<char, std::char_traits<char>, pm_allocator<char>>;
using Table = std::map<int, Text, std::less<>, pm_allocator<std::pair<const int, Text>>>;

int main() {
  auto** table = static_cast<Table**>(pm_root(sizeof(void*)));
  if (*table == nullptr) {
    ATOMIC { *table = new (pm_alloc(sizeof **table)) Table; }
  }
  for (int key = 0;; ++key) {
    ATOMIC {
      if (key == 1) continue;
      if (key == 3) break;
      (**table)[key].append(20, 'a');
    }
  }
  try {
    ATOMIC {
      (**table)[7] += "thrown";
      std::vector<char, pm_allocator<char>>().reserve(size_t{1} << 50);
    }
  } catch (const std::bad_alloc&) {
    for (const auto& [key, text] : **table) std::printf("%d:%zu ", key, text.size());
  }
}
