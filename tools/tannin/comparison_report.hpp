#pragma once

#include "tannin/comparison.hpp"

namespace tannin::tools {

/// A comparison, with the words for its two sides.
struct ComparisonReport {
  std::string baseline;
  std::string candidate;
  double tolerance;
  analysis::Comparison comparison;

  /// A few sentences: whether the tolerance holds, and which layer is the first at fault.
  std::vector<std::string> verdict() const;
  /// The layers that add the most error and those that the verdict names, or all.
  std::string table(bool has_all_layers) const;
  std::string json() const;
  /// One page that needs no other file.
  std::string html() const;
};

/// As in 1.2e-03, or "differs" for an infinite error.
std::string error_text(double error);
std::string correlation_text(double correlation);

}  // namespace tannin::tools
