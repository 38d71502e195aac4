#pragma once

// This program defines some of OpenCL's functions itself, so the plugin's calls pass through it on their way to the
// driver.

#include <atomic>
#include <cstdint>

namespace tannin::test {

struct Spy {
  std::atomic<int> builds;
  std::atomic<int> sources;
  /// Launches that are a later slice of a longer one.
  std::atomic<int> later_slices;
  std::atomic<int> pinned_buffers;
  /// The size of all buffers that were ever made, but for pinned ones.
  std::atomic<uint64_t> allocated_bytes;

  /// Every source gets the line "#error planted".
  std::atomic<bool> spoils_sources;
  /// Launches of the kernel with this name do nothing.
  std::atomic<const char*> idle_kernel;
  /// The next wait reports that the device was lost.
  std::atomic<bool> loses_device;
  /// Devices claim to be a very slow discrete GPU whose largest buffer has 64 MiB. Set it before they are found.
  std::atomic<bool> disguises_devices;
};

extern Spy spy;

}  // namespace tannin::test
