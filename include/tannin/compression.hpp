#pragma once

#include "tannin/model.hpp"

namespace tannin {

/// How `save_model` stores the weights of convolutions, matrix products and embeddings as integers.
struct WeightCompression {
  /// 8 or 4. With 4, convolutions and matrices whose rows do not split into groups still get 8.
  int bits = 8;
  /// How many weights of a row of a matrix share a scale; 0 for the whole row.
  size_t group_size = 0;
};

/// Writes the model with integer weights, in the form that OpenVINO reads. Activations stay floats. Weights that it
/// leaves become f16 where they can, and the result names the constants that stay f32.
std::vector<std::string> save_model(const std::shared_ptr<const Model>& model, const std::filesystem::path& xml,
                                    const WeightCompression& compression);

}  // namespace tannin
