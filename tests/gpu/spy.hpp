#pragma once

// This program defines some of OpenCL's functions itself, so the plugin's calls pass through it on their way to the
// driver.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <atomic>
#include <cstdint>
#include <string>

namespace tannin::test {

struct Spy {
  std::atomic<int> builds;
  std::atomic<int> sources;
  std::atomic<int> launches;
  std::atomic<bool> has_launched;
  /// Reads, writes and copies of buffers.
  std::atomic<int> transfers;
  std::atomic<void*> last_destination;
  /// In bytes.
  std::atomic<size_t> largest_write;
  /// Launches that are a later slice of a longer one.
  std::atomic<int> later_slices;
  std::atomic<int> pinned_buffers;
  /// The size of all buffers that were ever made, but for pinned ones.
  std::atomic<uint64_t> allocated_bytes;

  /// Launches of the kernel with this name do nothing.
  std::atomic<const char*> idle_kernel;
  /// In a source that has the first text, the second takes its place.
  std::pair<std::string, std::string> spoiled;
  /// Unless it is CL_COMPLETE, every event claims this state. While that is CL_RUNNING, each look takes a second.
  std::atomic<cl_int> event_state;
  /// Counts down with each call that makes or queues something, and the one that takes it to zero fails.
  std::atomic<int> calls_to_failure;
  /// The next wait reports that the device was lost.
  std::atomic<bool> loses_device;
  /// Devices claim to be a very slow discrete GPU whose largest buffer has 64 MiB. Set it before they are found.
  std::atomic<bool> disguises_devices;
  /// And to have NVIDIA's compute capability 7.5.
  std::atomic<bool> claims_turing;
};

extern Spy spy;

}  // namespace tannin::test
