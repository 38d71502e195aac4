#include "system/process.hpp"

#include <pthread.h>

namespace tannin::system {

int process_generation() {
  static int forks = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks;
}

}  // namespace tannin::system
