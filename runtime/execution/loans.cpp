#include "runtime/execution/loans.hpp"

#include <algorithm>

#include "ir/device_memory.hpp"

namespace tannin::runtime {

void Loans::offer(Backend& backend, const Plan& plan, int slot, const Tensor& tensor, bool is_written) {
  const std::optional<int> block = plan.block_filled_by(slot, is_written ? Home::arena : Home::outside);
  const bool stands_in = block && !std::ranges::contains(stand_ins_, *block, &Plan::StandIn::block);
  const ir::DeviceMemory* remote = tensor.remote_memory();
  if (tensor.get_size() == 0 || (!stands_in && remote == nullptr)) return;
  std::unique_ptr<Buffer> buffer = backend.wrap(tensor, is_written);
  if (!buffer) return;
  Loan& loan = loans_.emplace_back(Allocation(), remote != nullptr ? remote->handle() : nullptr);
  loan.memory.adopt(std::move(buffer));
  if (stands_in) stand_ins_.push_back({*block, loan.memory.address()});
}

void Loans::clear() {
  stand_ins_.clear();
  loans_.clear();
}

Address Loans::address_of(const Tensor& remote) const {
  const auto found = std::ranges::find(loans_, remote.remote_memory()->handle(), &Loan::handle);
  return found == loans_.end() ? Address() : found->memory.address();
}

}  // namespace tannin::runtime
