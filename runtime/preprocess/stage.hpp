#pragma once

#include "ir/term.hpp"
#include "tannin/preprocess.hpp"

namespace tannin::runtime {

using preprocess::ColorFormat;

/// What processing must arrive at: the model's own input, or the tensor that the program wants of an output.
struct Goal {
  element::Type type;
  Layout layout;
  PartialShape shape;
};

/// A tensor part-way through its processing. Each step adds nodes to its graph, or throws and says what is missing.
struct Stage {
  /// More than one only for a YUV frame that has not been converted.
  ir::Terms planes;
  Layout layout;
  ColorFormat color;
  Goal goal;

  /// A dynamic type and an empty layout stand for the goal's.
  void convert_type(element::Type type);
  void convert_layout(const Layout& wanted);
  void transpose(const ir::Ints& order);
  void convert_color(ColorFormat format);
  void reverse_channels();
  /// `op` is Subtract or Divide; there is one value, or one for each channel.
  void normalize(std::string_view op, const std::vector<float>& values);
  void clamp(double min, double max);
  /// `sizes` are the height and width, or empty for the goal's.
  void resize(preprocess::ResizeAlgorithm algorithm, ir::Ints sizes);
  void crop(const ir::Ints& begin, const ir::Ints& end);
  void pad(const ir::Ints& before, const ir::Ints& after, double value, preprocess::PaddingMode mode);

  /// Throws for a YUV frame.
  ir::Term& tensor();
  /// The position of a named axis.
  int64_t axis(const std::string& name);
  std::string to_string() const;
};

bool is_yuv(ColorFormat format);
std::string_view name_of(ColorFormat format);
/// For each axis of `to`, the axis of `from` with that name, or -1. Axes without a match pair up in order if either
/// has no name.
ir::Ints match_axes(const std::vector<std::string>& from, const std::vector<std::string>& to);
/// The layout's names, on `usual_rank` axes if it leaves their number open.
std::vector<std::string> axis_names(const Layout& layout, size_t usual_rank);
/// The layout after a Transpose by `order`. Throws if that is no permutation of its axes.
Layout permuted(const Layout& layout, const ir::Ints& order);

}  // namespace tannin::runtime
