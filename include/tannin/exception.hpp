#pragma once

#include <stdexcept>

namespace tannin {

/// Every error that Tannin raises. The message says where, what was found, what was expected and what to do.
class Exception : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A request was used while it was running.
class Busy : public Exception {
 public:
  using Exception::Exception;
};

/// The inference that was waited for had been cancelled.
class Cancelled : public Exception {
 public:
  using Exception::Exception;
};

}  // namespace tannin
