// Tensors, and how they share memory with NumPy's arrays and DLPack's tensors.

#include <nanobind/ndarray.h>

#include <span>

#include "binding.hpp"

namespace tannin::python {
namespace {

using Code = nb::dlpack::dtype_code;
using HostArray = nb::ndarray<nb::ro, nb::device::cpu>;

/// Whether DLPack has the type.
bool is_plain(element::Type type) { return type.bitwidth() >= (type.is_real() ? 16 : 8); }

nb::dlpack::dtype dlpack_type(element::Type type) {
  Code code = type.is_real() ? Code::Float : (type.is_signed() ? Code::Int : Code::UInt);
  if (type == element::boolean) code = Code::Bool;
  if (type == element::bf16) code = Code::Bfloat;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(type.bitwidth()), 1};
}

/// Dynamic if there is none.
element::Type element_type(nb::dlpack::dtype type) {
  using namespace element;
  for (const Type each : {f32, u8, i64, i32, f16, bf16, f64, boolean, i8, i16, u16, u32, u64}) {
    if (dlpack_type(each) == type) return each;
  }
  return dynamic;
}

/// An empty handle unless the object is an array in host memory, of a known type, that runs forwards.
Borrowed view_of(nb::handle value) {
  HostArray array;
  nb::ndarray<nb::device::cpu> writable;
  const bool is_read_only = !nb::try_cast(value, writable, false);
  if (!is_read_only) array = HostArray(writable);
  if (is_read_only && !nb::try_cast(value, array, false)) return {};
  const element::Type type = element_type(array.dtype());
  const std::span steps(array.stride_ptr(), array.ndim());
  if (type.is_dynamic() || std::ranges::any_of(steps, [](int64_t step) { return step < 0; })) return {};
  const Shape shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  Strides strides(steps.begin(), steps.end());
  for (size_t& stride : strides) stride *= type.size();
  void* data = const_cast<void*>(array.data());
  return {Tensor(type, shape, std::shared_ptr<void>(std::make_shared<HostArray>(std::move(array)), data), strides),
          is_read_only};
}

/// NumPy shows bf16 as its bits, and types narrower than its own as a row of bytes.
template <typename Framework>
nb::object exported(const Tensor& tensor, element::Type type) {
  const bool is_packed = type.bitwidth() < 8;
  const Shape shape = is_packed ? Shape{tensor.get_byte_size()} : tensor.get_shape();
  std::vector<int64_t> steps;
  if (!tensor.is_continuous()) {
    for (const size_t stride : tensor.get_strides()) steps.push_back(static_cast<int64_t>(stride / type.size()));
  }
  using Share = std::shared_ptr<void>;
  const nb::capsule owner(new Share(tensor.share_data()),
                          [](void* share) noexcept { delete static_cast<Share*>(share); });
  return nb::ndarray<Framework>(tensor.data(), shape.size(), shape.data(), owner,
                                steps.empty() ? nullptr : steps.data(),
                                dlpack_type(is_plain(type) ? type : element::u8), nb::device::cpu::value)
      .cast();
}

Tensor shared(nb::handle array) {
  const auto [tensor, is_read_only] = view_of(array);
  if (!tensor || is_read_only) {
    throw_exception("Only a writable array of numbers in host memory, with no negative strides, can be shared.");
  }
  return tensor;
}

/// The array's bytes as another type and shape.
Tensor reinterpreted(nb::handle array, const Shape& shape, element::Type type) {
  const Tensor bytes = shared(array);
  const Tensor tensor(type.is_dynamic() ? bytes.get_element_type() : type, shape, bytes.share_data());
  if (!bytes.is_continuous() || tensor.get_byte_size() > bytes.get_byte_size()) {
    throw_exception("A tensor of ", tensor.get_element_type(), shape, " needs a contiguous array of ",
                    tensor.get_byte_size(), " bytes.");
  }
  return tensor;
}

Tensor tensor_from(nb::handle first, nb::handle second, nb::handle third, bool shares_memory) {
  if (nb::isinstance<Port>(first)) {
    const Output<const Node> port = nb::cast<Port>(first);
    if (second.is_none()) return Tensor(port);
    const Tensor array = shared(second);
    if (array.get_element_type() != port.get_element_type()) {
      throw_exception("An array of ", array.get_element_type(), " cannot be shared as ", port, ".");
    }
    return port.get_partial_shape().is_static() ? reinterpreted(second, port.get_shape(), {}) : array;
  }
  if (nb::isinstance<Tensor>(first) && !third.is_none())
    return {nb::cast<Tensor>(first), as<Shape>(second), as<Shape>(third)};
  if (second.is_none() || nb::isinstance<nb::bool_>(second)) {
    return shares_memory || second.is(nb::bool_(true)) ? shared(first) : copy_of(borrow(first, {}).tensor);
  }
  if (view_of(first).tensor)
    return reinterpreted(first, as<Shape>(second), third.is_none() ? element::dynamic : as<element::Type>(third));
  return {as<element::Type>(first), as<Shape>(second)};
}

}  // namespace

Tensor copy_of(const Tensor& tensor) {
  const Tensor copy(tensor.get_element_type(), tensor.get_shape());
  tensor.copy_to(copy);
  return copy;
}

Borrowed borrow(nb::handle array, element::Type type) {
  Borrowed view = nb::isinstance<Tensor>(array) ? Borrowed{nb::cast<Tensor>(array)} : view_of(array);
  if (view.tensor && (type.is_dynamic() || view.tensor.get_element_type() == type)) return view;
  // NumPy would make a NaN of it.
  if (array.is_none()) throw nb::type_error("An array is needed, not None.");
  if (type.is_static() && !is_plain(type)) throw_exception("An input of ", type, " must be given as a Tensor.");
  const nb::module_ numpy = nb::module_::import_("numpy");
  const nb::object dtype = type.is_static() ? nb::cast(type == element::bf16 ? element::f32 : type).attr("to_dtype")()
                                            : numpy.attr("asarray")(array).attr("dtype").attr("newbyteorder")("=");
  view = view_of(numpy.attr("array")(array, dtype, "order"_a = "C"));
  if (!view.tensor)
    throw_exception("A tensor holds numbers or booleans, unlike this ", nb::inst_name(array).c_str(), ".");
  if (type != element::bf16) return view;
  const Tensor narrow(type, view.tensor.get_shape());
  std::copy_n(view.tensor.data<float>(), narrow.get_size(), narrow.data<bfloat16>());
  return {narrow};
}

nb::object array_of(const Tensor& tensor) {
  const element::Type type = tensor.get_element_type();
  return exported<nb::numpy>(tensor, type == element::bf16 ? element::u16 : type);
}

void bind_tensor(nb::module_& module) {
  using Array = nb::detail::ndarray_object<nb::numpy>;
  nb::class_<Tensor> type(module, "Tensor", "A shared handle to an array in host memory.");
  type.def(
          "__init__",
          [](Tensor* self, nb::handle array, nb::handle shape, nb::handle type, bool shared_memory) {
            new (self) Tensor(tensor_from(array, shape, type, shared_memory));
          },
          "array"_a, "shape"_a = nb::none(), "type"_a = nb::none(), nb::kw_only(), "shared_memory"_a = false,
          "Tensor(array) copies unless shared_memory. Also: Tensor(type, shape), Tensor(port), Tensor(port, array) and "
          "Tensor(array, shape, type) over the array's bytes, and Tensor(tensor, begin, end) for a region.")
      .def(
          "__init__",
          [](Tensor* self, nb::handle type, nb::handle shape) {
            new (self) Tensor(as<element::Type>(type), as<Shape>(shape));
          },
          nb::kw_only(), "type"_a, "shape"_a)
      .def_prop_ro(
          "data", [](const Tensor& self) { return nb::borrow<Array>(array_of(self)); },
          "A view, which keeps its memory alive. bf16 shows as uint16.")
      .def("is_continuous", &Tensor::is_continuous)
      .def("__copy__", [](const Tensor& self) { return Tensor(self); })
      .def("__reduce__",
           [](const Tensor& self) {
             return nb::make_tuple(nb::type<Tensor>(),
                                   nb::make_tuple(array_of(copy_of(self)), self.get_shape(), self.get_element_type()));
           })
      .def("copy_to", &Tensor::copy_to, "target_tensor"_a)
      .def(
          "copy_from",
          [](const Tensor& self, nb::handle source) { borrow(source, self.get_element_type()).tensor.copy_to(self); },
          "source"_a)
      .def("__array__",
           [](const Tensor& self, const nb::args& arguments, const nb::kwargs& options) {
             return array_of(self).attr("__array__")(*arguments, **options);
           })
      .def("__dlpack__",
           [](const Tensor& self, const nb::kwargs& options) {
             return exported<nb::array_api>(self, self.get_element_type()).attr("__dlpack__")(**options);
           })
      .def("__dlpack_device__", [](const Tensor&) { return nb::make_tuple(nb::device::cpu::value, 0); })
      .def("__repr__", [](const Tensor& self) {
        return "<Tensor: shape" + self.get_shape().to_string() + " type: " + self.get_element_type().to_string() + ">";
      });
  def_accessors(type, "shape", &Tensor::get_shape,
                [](Tensor& self, nb::handle shape) { self.set_shape(as<Shape>(shape)); });
  def_getter(type, "element_type", &Tensor::get_element_type);
  def_getter(type, "size", &Tensor::get_size);
  def_getter(type, "byte_size", &Tensor::get_byte_size);
  def_getter(type, "strides", [](const Tensor& self) -> std::vector<size_t> { return self.get_strides(); });
}

}  // namespace tannin::python
