#pragma once

namespace tannin::system {

/// A number that changes in the child of a fork, which has none of its parent's other threads.
int process_generation();

}  // namespace tannin::system
