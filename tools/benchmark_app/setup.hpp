#pragma once

#include "tannin/model.hpp"
#include "tools/benchmark_app/options.hpp"

namespace tannin::tools::benchmark {

/// For each input of the model, the groups that an option such as "a[1][2],b[3]" gives it. Throws on an unknown name.
std::vector<std::vector<std::string>> groups_by_input(const Model& model, const std::string& text);

/// The position of the input with that tensor name or layer name. Throws, listing them, if there is none.
size_t find_input(const Model& model, const std::string& name);

/// Applies -layout, -shape and -b. An input with no layout gets the usual one for its shape.
void adapt_model(const std::shared_ptr<Model>& model, const Options& options);

}  // namespace tannin::tools::benchmark
