#include <weft/core/error.h>
#include <weft/nn/distributed/mpi.h>

#include <iostream>

int main() {
  try {
    const weft::Ranks ranks = weft::launched_ranks();
    std::cout << "rank " << ranks.index() << " of " << ranks.count() << '\n';
  } catch (const weft::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
