// Element types, shapes, layouts and the values of properties.

#include <nanobind/stl/map.h>

#include "binding.hpp"

namespace tannin::python {
namespace {

/// Python's usual long name, as in float32.
std::string long_name(element::Type type) {
  std::string name = type.to_string();
  if (type == element::boolean) return "bool";
  if (type == element::bf16) return "bfloat16";
  if (name.find_first_not_of("0123456789", 1) != std::string::npos) return name;
  return (name[0] == 'f' ? "float" : (name[0] == 'i' ? "int" : "uint")) + name.substr(1);
}

std::vector<element::Type> all_types() {
  std::vector<element::Type> types;
  for (int i = 0; i <= static_cast<int>(element::Type_t::u1); ++i) types.emplace_back(static_cast<element::Type_t>(i));
  return types;
}

element::Type type_from(nb::handle value) {
  if (nb::isinstance<element::Type>(value)) return nb::cast<element::Type>(value);
  const bool is_text = nb::isinstance<nb::str>(value);
  const auto name = nb::cast<std::string>(is_text ? nb::borrow(value)
                                                  : nb::module_::import_("numpy").attr("dtype")(value).attr("name"));
  for (const element::Type type : all_types()) {
    if (long_name(type) == name) return type;
  }
  return element::Type(name);
}

Dimension dimension_from(nb::handle value) {
  if (nb::isinstance<Dimension>(value)) return nb::cast<Dimension>(value);
  if (nb::isinstance<nb::str>(value)) return Dimension(nb::cast<std::string>(value));
  if (!PySequence_Check(value.ptr())) return value.is_none() ? Dimension() : nb::cast<int64_t>(nb::int_(value));
  if (nb::len(value) != 2) throw_exception("A dimension is a size, or a pair of the least and the greatest size.");
  return {nb::cast<int64_t>(nb::int_(value[0])), nb::cast<int64_t>(nb::int_(value[1]))};
}

PartialShape shape_from(nb::handle value) {
  if (nb::isinstance<PartialShape>(value)) return nb::cast<PartialShape>(value);
  if (nb::isinstance<nb::str>(value)) return PartialShape(nb::cast<std::string>(value));
  PartialShape shape;
  for (const nb::handle size : value) shape.push_back(dimension_from(size));
  return shape;
}

/// Equal values hash alike, and a static size as the number that it equals.
nb::object hashed_as(const auto& value) { return nb::cast(value.to_string()); }
nb::object hashed_as(const Dimension& size) {
  return size.is_static() ? nb::cast(size.get_length()) : nb::cast(size.to_string());
}

/// Defines a value that `from` makes of any object, and that is printed, compared and pickled by its text.
template <typename T, typename From>
nb::class_<T> def_value(nb::module_& module, const char* name, From from) {
  return nb::class_<T>(module, name)
      .def(nb::init<>())
      .def(
          "__init__", [=](T* self, nb::handle value) { new (self) T(from(value)); }, "value"_a)
      .def("to_string", &T::to_string)
      .def("__str__", &T::to_string)
      .def("__repr__", [=](const T& self) { return std::string("<") + name + ": " + self.to_string() + ">"; })
      .def("__hash__", [](const T& self) { return nb::hash(hashed_as(self)); })
      .def("__reduce__", [](const T& self) { return nb::make_tuple(nb::type<T>(), nb::make_tuple(self.to_string())); })
      .def(
          "__eq__",
          [](const T& self, nb::handle other) {
            try {
              return !other.is_none() && self == as<T>(other);
            } catch (const std::exception&) {
              return false;
            }
          },
          "other"_a.none());
}

template <typename Sizes, typename Item>
void def_sequence(nb::class_<Sizes>& type, Item (*item_from)(nb::handle)) {
  const auto items = [](const Sizes& self) { return nb::cast(std::vector<Item>(self.begin(), self.end())); };
  const auto position = [](const Sizes& self, int64_t axis) {
    if (axis < -std::ssize(self) || axis >= std::ssize(self)) throw nb::index_error("The shape has no such axis.");
    return axis;
  };
  type.def("__len__", [](const Sizes& self) { return self.size(); })
      .def("__iter__", [=](const Sizes& self) { return nb::typed<nb::iterator, Item>(nb::iter(items(self))); })
      .def("__getitem__", [=](const Sizes& self, int64_t axis) -> Item { return self[position(self, axis)]; })
      .def("__getitem__", [=](const Sizes& self, const nb::slice& axes) { return as<Sizes>(items(self)[axes]); })
      .def("__setitem__",
           [=](Sizes& self, int64_t axis, nb::handle size) { self[position(self, axis)] = item_from(size); });
}

void bind_type(nb::module_& module) {
  using element::Type;
  nb::class_<Type> type = def_value<Type>(module, "Type", type_from);
  type.def("get_type_name", &Type::get_type_name)
      .def("to_dtype", [](Type self) { return Anything(array_of(Tensor(self, {1})).attr("dtype")); })
      .def("is_real", &Type::is_real)
      .def("is_integral", &Type::is_integral)
      .def("is_integral_number", &Type::is_integral_number)
      .def("is_signed", &Type::is_signed)
      .def("is_static", &Type::is_static)
      .def("is_dynamic", &Type::is_dynamic)
      .def_prop_ro("real", &Type::is_real)
      .def_prop_ro("integral", &Type::is_integral)
      .def_prop_ro("integral_number", &Type::is_integral_number)
      .def_prop_ro("signed", &Type::is_signed)
      .def_prop_ro("type_name", &Type::get_type_name);
  def_getter(type, "size", &Type::size);
  def_getter(type, "bitwidth", &Type::bitwidth);
  const auto printed = [](Type self) {
    return "<Type: '" + long_name(self) + (self.is_integral_number() ? "_t" : "") + "'>";
  };
  for (const char* method : {"__repr__", "__str__"}) type.attr(method) = nb::cpp_function(printed, nb::is_method());
  for (const Type each : all_types()) type.attr(each.to_string().c_str()) = each;
  type.attr("undefined") = element::undefined;
}

void bind_shapes(nb::module_& module) {
  nb::class_<Dimension> dimension = def_value<Dimension>(module, "Dimension", dimension_from);
  dimension.def(nb::init<int64_t, int64_t>(), "min_dimension"_a, "max_dimension"_a)
      .def_static("dynamic", &Dimension::dynamic)
      .def_prop_ro("is_static", &Dimension::is_static)
      .def_prop_ro("is_dynamic", &Dimension::is_dynamic)
      .def("get_length", &Dimension::get_length)
      .def("__len__", &Dimension::get_length)
      .def("same_scheme", [](const Dimension& self, nb::handle other) { return self == dimension_from(other); })
      .def("__int__", &Dimension::get_length)
      .def("compatible",
           [](const Dimension& self, nb::handle other) { return self.compatible(dimension_from(other)); });
  def_getter(dimension, "min_length", &Dimension::get_min_length);
  def_getter(dimension, "max_length", &Dimension::get_max_length);

  auto shape = def_value<Shape>(module, "Shape", [](nb::handle value) { return shape_from(value).to_shape(); });
  def_sequence<Shape, size_t>(shape, [](nb::handle size) -> size_t { return dimension_from(size).get_length(); });

  nb::class_<PartialShape> partial = def_value<PartialShape>(module, "PartialShape", shape_from);
  def_sequence<PartialShape, Dimension>(partial, dimension_from);
  partial
      .def_static(
          "dynamic", [](nb::handle rank) { return PartialShape::dynamic(dimension_from(rank)); }, "rank"_a = -1)
      .def_prop_ro("is_static", &PartialShape::is_static)
      .def_prop_ro("is_dynamic", &PartialShape::is_dynamic)
      .def_prop_ro("rank", &PartialShape::rank)
      .def("compatible", [](const PartialShape& self, nb::handle other) { return self.compatible(shape_from(other)); })
      .def("same_scheme", [](const PartialShape& self, nb::handle other) { return self == shape_from(other); })
      .def("get_dimension", [](const PartialShape& self, int64_t axis) { return self[axis]; })
      .def("to_shape", &PartialShape::to_shape)
      .def("get_shape", &PartialShape::get_shape)
      .def("get_min_shape", &PartialShape::get_min_shape)
      .def("get_max_shape", &PartialShape::get_max_shape);
}

}  // namespace

void bind_values(nb::module_& module) {
  bind_type(module);
  bind_shapes(module);
  def_value<Layout>(module, "Layout", [](nb::handle text) { return Layout(nb::str(text).c_str()); })
      .def_prop_ro("empty", &Layout::empty)
      .def("has_name", &Layout::has_name)
      .def("get_index_by_name", &Layout::get_index_by_name);
}

Any to_any(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::dict>(value)) return to_properties(value);
  if (nb::isinstance<element::Type>(value)) return nb::cast<element::Type>(value);
  if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) {
    std::vector<std::string> words;
    for (const nb::handle item : value) words.push_back(to_any(item).as<std::string>());
    return words;
  }
  return nb::cast<std::string>(nb::str(value));
}

AnyMap to_properties(nb::handle config) {
  AnyMap properties;
  if (config.is_none()) return properties;
  const nb::dict entries = to_dict(nb::isinstance<nb::tuple>(config) ? nb::make_tuple(config) : config);
  for (const auto [key, value] : entries) properties[nb::str(key).c_str()] = to_any(value);
  return properties;
}

Anything to_python(const Any& value) {
  using Counts = std::map<std::string, uint64_t>;
  if (value.is<bool>()) return nb::cast(value.as<bool>());
  if (value.is<int64_t>()) return nb::cast(value.as<int64_t>());
  if (value.is<double>()) return nb::cast(value.as<double>());
  if (value.is<std::vector<std::string>>()) return nb::cast(value.as<std::vector<std::string>>());
  if (value.is<Counts>()) return nb::cast(value.as<Counts>());
  if (!value.is<AnyMap>()) return nb::cast(value.as<std::string>());
  const nb::dict section;
  for (const auto& [key, entry] : value.as<AnyMap>()) section[key.c_str()] = to_python(entry);
  return section;
}

Anything property_value(const std::string& key, const Any& value) {
  if (key == hint::inference_precision) return nb::cast(value.as<element::Type>());
  if (key == num_streams) return nb::cast(value.as<streams::Num>().num);
  if (key.starts_with("RANGE_FOR_")) return nb::tuple(nb::cast(value.as<std::vector<int>>()));
  if (key != supported_properties) return to_python(value);
  const nb::dict access;
  for (const PropertyName& name : value.as<std::vector<PropertyName>>()) {
    access[name.c_str()] = name.is_mutable() ? "RW" : "RO";
  }
  return access;
}

}  // namespace tannin::python
