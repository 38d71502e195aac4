#include "tools/kit/inputs.hpp"

#include "tannin/printable.hpp"
#include "tools/kit/failure.hpp"

namespace tannin::tools {
namespace {

std::map<std::string, std::vector<std::string>> groups_by_name(const std::string& text) {
  std::map<std::string, std::vector<std::string>> groups;
  std::string name;
  for (size_t start = text.find_first_not_of(", "); start < text.size();) {
    const size_t open = text.find('[', start);
    const size_t close = text.find(']', open);
    if (close == std::string::npos) refuse("'{:.200}' is not of the form [...] or name[...],other[...].", text);
    if (start < open) name = text.substr(start, open - start);
    groups[name].push_back(text.substr(open + 1, close - open - 1));
    start = text.find_first_not_of(", ", close + 1);
  }
  return groups;
}

}  // namespace

size_t find_input(const Model& model, const std::string& name) {
  const ParameterVector& parameters = model.get_parameters();
  std::string list;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (model.input(i).get_names().contains(name) || parameters[i]->get_friendly_name() == name) return i;
    list += "\n  " + printable(model.input(i).get_tensor().to_string());
  }
  refuse("There is no input called '{:.200}'. The model has:{}", name, list);
}

std::vector<std::vector<std::string>> groups_by_input(const Model& model, const std::string& text) {
  std::vector<std::vector<std::string>> by_input(model.get_parameters().size());
  for (const auto& [name, groups] : groups_by_name(text)) {
    if (name.empty()) {
      by_input.assign(by_input.size(), groups);
    } else {
      by_input[find_input(model, name)] = groups;
    }
  }
  return by_input;
}

std::map<size_t, std::string> group_by_input(const Model& model, const std::string& text) {
  const auto groups = groups_by_input(model, text);
  std::map<size_t, std::string> given;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].size() > 1) refuse("Input {} is given {} values, but takes one.", i, groups[i].size());
    if (!groups[i].empty()) given[i] = groups[i].front();
  }
  return given;
}

void apply_shapes(Model& model, const std::string& text) {
  std::map<size_t, PartialShape> shapes;
  for (const auto& [position, sizes] : group_by_input(model, text)) shapes[position] = PartialShape(sizes);
  if (!shapes.empty()) model.reshape(shapes);
}

}  // namespace tannin::tools
