#pragma once

namespace tannin::runtime {
struct Discovery;
}

namespace tannin::cpu {

/// Instructions that only some of the processors with an instruction set have.
struct Extensions {
  bool has_vnni = false;
  bool has_bf16 = false;
};

}  // namespace tannin::cpu

/// The entry point of the library for one instruction set.
extern "C" __attribute__((visibility("default"))) void tannin_discover_cpu(tannin::runtime::Discovery& discovery,
                                                                           tannin::cpu::Extensions extensions);
