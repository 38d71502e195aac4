#include "tools/kit/failure.hpp"

#include <cstdio>
#include <cstdlib>
#include <new>

namespace tannin::tools {

int guarded(const char* prefix, void (*body)(int argc, char** argv), int argc, char** argv) noexcept {
  const auto report = [&](const char* message) {
    std::fflush(stdout);
    std::fprintf(stderr, "%s%s\n", prefix, message);
    return EXIT_FAILURE;
  };
  try {
    body(argc, argv);
    return std::fflush(stdout) == 0 && std::ferror(stdout) == 0 ? EXIT_SUCCESS : report("Cannot write the output.");
  } catch (const Shortfall&) {
    return 2;
  } catch (const std::bad_alloc&) {
    return report("Out of memory.");
  } catch (const std::exception& error) {
    return report(error.what());
  }
}

}  // namespace tannin::tools
