#pragma once

#include <memory>
#include <vector>

#include "runtime/execution/bodies.hpp"
#include "runtime/execution/schedule.hpp"
#include "runtime/execution/segment.hpp"

namespace tannin::runtime {

/// A model's ports are host tensors; those of a body stay on the device.
enum class Ports : uint8_t { on_host, on_device };

struct Variable {
  std::string name;
  const ir::Node* read;
  /// Null if no run changes it.
  const ir::Node* assign = nullptr;
};

/// One graph, compiled: its kernels, its constants and the order of its steps. Nothing in it depends on a run's shapes.
class Routine {
 public:
  Routine(ir::Graph graph, Backend& backend, const ProgramOptions& options, Ports ports);
  ~Routine();

  /// Reads the weights, those of its bodies too. Before that it can be planned, but not run.
  void load();
  size_t bytes_to_load() const;
  /// How much of its large constants is stored as f32.
  size_t f32_weight_bytes() const { return f32_weight_bytes_; }

  const ir::Graph& graph() const { return graph_; }
  Backend& backend() const { return backend_; }
  const Assignment& assignment(const ir::Node& node) const { return assignments_[node.id]; }
  const std::vector<Segment>& segments() const { return segments_; }
  Ports ports() const { return ports_; }
  const std::vector<Body>& bodies(const ir::Node& node) const { return bodies_[node.id]; }
  const std::vector<Variable>& variables() const { return variables_; }

  /// Values are numbered from 0.
  int value_count() const { return first_ids_.back(); }
  int id_of(ir::Value value) const { return first_ids_[value.node->id] + value.index; }
  /// Null for a value that is no constant. It has the contents, in memory, if they are small or the host reads them.
  const SharedFact& constant_fact(int id) const { return constant_facts_[id]; }

  /// Whether kernels work directly in the caller's tensors, and the host in the device's buffers.
  bool shares_memory() const { return shares_memory_; }
  /// Whether each block of memory is allocated by itself, and exactly.
  bool is_sanitized() const { return is_sanitized_; }
  /// Whether blocks are filled with NaN and have guard bytes.
  bool is_guarded() const { return is_guarded_; }
  /// Throws, naming the tensor, if the device has no buffer of so many bytes.
  void check_size(ir::Value value, const ir::Fact& fact, size_t bytes) const;

 private:
  void check_static_sizes() const;
  void find_variables();
  void create_kernels();
  void keep_constants();
  std::vector<bool> find_host_reads() const;
  void publish(ir::Node& constant);

  ir::Graph graph_;
  Backend& backend_;
  Ports ports_;
  bool shares_memory_;
  bool is_sanitized_;
  bool is_guarded_;
  std::vector<Assignment> assignments_;
  std::vector<int> first_ids_;
  /// By node id.
  std::vector<std::unique_ptr<Kernel>> kernels_;
  std::vector<std::vector<Body>> bodies_;
  /// By value.
  std::vector<SharedFact> constant_facts_;
  std::vector<std::unique_ptr<Buffer>> constant_buffers_;
  Ledger::Charge host_weights_;
  std::vector<Variable> variables_;
  std::vector<Segment> segments_;

  /// What is left for `load`: the kernels' weights, by value number the constants that need a buffer, and the
  /// large ones that the host reads.
  std::function<void()> load_kernels_;
  std::map<int, std::shared_ptr<const ir::Constant>> uploads_;
  std::vector<ir::Node*> host_constants_;
  size_t bytes_to_load_ = 0;
  size_t f32_weight_bytes_ = 0;
};

/// Cuts a routine's graph into its segments. `kernels` are by node id.
std::vector<Segment> make_segments(const Routine& routine, std::span<const std::unique_ptr<Kernel>> kernels);

}  // namespace tannin::runtime
