#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tannin/any.hpp"
#include "tannin/port.hpp"

namespace tannin {

/// A network as `Core::read_model` gives it. Large weights stay in their open file, so keeping one costs little.
/// Any number of threads may read or compile it while none changes it. A change that throws leaves it as it was.
class Model {
 public:
  explicit Model(std::shared_ptr<runtime::ModelState> state) : state_(std::move(state)) {}
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  /// An independent copy that shares the weights.
  std::shared_ptr<Model> clone() const;

  const std::string& get_friendly_name() const;
  const std::string& get_name() const { return get_friendly_name(); }
  void set_friendly_name(const std::string& name);

  /// `input()` and `output()` throw unless there is exactly one.
  OutputVector inputs();
  Output<Node> input();
  Output<Node> input(size_t index);
  Output<Node> input(const std::string& name);
  OutputVector outputs();
  Output<Node> output();
  Output<Node> output(size_t index);
  Output<Node> output(const std::string& name);

  std::vector<Output<const Node>> inputs() const;
  Output<const Node> input() const;
  Output<const Node> input(size_t index) const;
  Output<const Node> input(const std::string& name) const;
  std::vector<Output<const Node>> outputs() const;
  Output<const Node> output() const;
  Output<const Node> output(size_t index) const;
  Output<const Node> output(const std::string& name) const;

  /// Every layer, each after those that it reads. Ops are in Tannin's one form, whatever version the file has.
  NodeVector get_ordered_ops() const;
  NodeVector get_ops() const { return get_ordered_ops(); }
  const ParameterVector& get_parameters() const;
  const ResultVector& get_results() const;
  size_t get_output_size() const { return get_results().size(); }
  /// Throws unless there is exactly one.
  std::shared_ptr<op::v0::Result> get_result() const;
  const element::Type& get_output_element_type(size_t index) const { return output(index).get_element_type(); }
  const PartialShape& get_output_partial_shape(size_t index) const { return output(index).get_partial_shape(); }
  const Shape& get_output_shape(size_t index) const { return output(index).get_shape(); }
  /// Whether any input or output has a dynamic shape.
  bool is_dynamic() const;

  /// Gives inputs new shapes, which may be dynamic, and infers all others again.
  void reshape(const PartialShape& shape);
  void reshape(const std::map<size_t, PartialShape>& shapes);
  void reshape(const std::map<std::string, PartialShape>& shapes);
  void reshape(const std::map<Output<Node>, PartialShape>& shapes);
  /// The same for the shapes and types that were set on its parameters.
  void validate_nodes_and_infer_types();

  /// Makes an inner tensor an output too. It is given by its name, by its layer's name and output number, or
  /// as an output of one of `get_ops`.
  Output<Node> add_output(const std::string& tensor_name);
  Output<Node> add_output(const std::string& layer_name, size_t index);
  Output<Node> add_output(const Output<Node>& port);

  /// The file's notes. A section is an AnyMap, and a value is text.
  AnyMap& get_rt_info();
  const AnyMap& get_rt_info() const;
  /// These take a path of keys, one by one or as a vector. `get_rt_info` throws if it leads nowhere.
  template <typename T, typename... Keys>
  T get_rt_info(const Keys&... keys) const {
    Any note = find_note(path_of(keys...), true);
    if constexpr (std::is_same_v<T, Any>) {
      return note;
    } else {
      return note.as<T>();
    }
  }
  template <typename... Keys>
  bool has_rt_info(const Keys&... keys) const {
    return !find_note(path_of(keys...), false).empty();
  }
  template <typename... Keys>
  void set_rt_info(const Any& value, const Keys&... keys) {
    set_note(path_of(keys...), value);
  }

  /// For the library's own use.
  runtime::ModelState& state() const { return *state_; }

 private:
  template <typename... Keys>
  static std::vector<std::string> path_of(const Keys&... keys) {
    return {std::string(keys)...};
  }
  static std::vector<std::string> path_of(const std::vector<std::string>& keys) { return keys; }
  Any find_note(const std::vector<std::string>& path, bool must_exist) const;
  void set_note(const std::vector<std::string>& path, const Any& value);

  std::shared_ptr<runtime::ModelState> state_;
};

/// The size of the axis N in the inputs' layouts. Both throw if no input's layout has one.
Dimension get_batch(const std::shared_ptr<const Model>& model);
void set_batch(const std::shared_ptr<Model>& model, Dimension batch);

/// Writes the model as IR version 11: `xml`, and the .bin beside it. It may replace the files that the model came from.
/// Compression stores weights as f16, but leaves alone those out of its range and all other constants, such as scales
/// and frequencies. The result names the f32 constants that it left.
std::vector<std::string> save_model(const std::shared_ptr<const Model>& model, const std::filesystem::path& xml,
                                    bool compress_to_fp16 = true);
/// The same without compression. It also writes a runtime model, as an .xml that graph viewers open.
void serialize(const std::shared_ptr<const Model>& model, const std::filesystem::path& xml,
               const std::filesystem::path& bin = {});

}  // namespace tannin
