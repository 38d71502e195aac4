#pragma once

namespace tannin::test {

#ifdef __SANITIZE_THREAD__
constexpr bool is_thread_sanitized = true;
#else
constexpr bool is_thread_sanitized = false;
#endif

}  // namespace tannin::test
