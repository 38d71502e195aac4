#include "program.hpp"

namespace {

const char* kind_of(ov::element::Type type) {
  switch (type) {
    case ov::element::f32:
    case ov::element::f16:
    case ov::element::bf16: return "real";
    case ov::element::boolean: return "truth";
    default: return "whole";
  }
}

void try_shapes() {
  const ov::Shape shape{1, 3, 8};
  show("Shape", shape, shape[-1], ov::shape_size(shape), ov::Shape{});
  const ov::PartialShape open{-1, {1, 8}, {2, -1}, 4};
  show("PartialShape", open, open.rank(), open.is_dynamic(), open[3].get_length(), open.get_min_shape());
  show("Any rank", ov::PartialShape::dynamic(), ov::PartialShape::dynamic().rank(), ov::PartialShape::dynamic(2));
  show("Parsed", ov::PartialShape("[1,?,2..5]"), open.compatible({9, 2, 7, 4}), open.compatible({9, 9, 7, 4}));
  show("A dynamic length", outcome([&] { open[0].get_length(); }), outcome([&] { open.to_shape(); }));
  show("Arithmetic", open[3] * 2, open[3] + 1, open[3] - 1, open[3] / 2, open[1] * 2, open[1] + open[2], open[0] * 3);
  for (const ov::element::Type type : {ov::element::f32, ov::element::bf16, ov::element::u8, ov::element::boolean}) {
    show("Type", type, type.get_type_name(), type.size(), type.is_real(), kind_of(type));
  }
  show("float16", static_cast<float>(ov::float16(0.1F)), ov::float16(1).to_bits());
  const ov::Layout layout = "N...HWC";
  show("Layout", layout.to_string(), ov::Layout("NCHW").to_string(), ov::Layout().to_string(),
       ov::layout::width_idx(layout), ov::layout::height_idx("NCHW"), ov::layout::channels_idx("NHWC"));
}

void try_tensors() {
  ov::Tensor tensor = ramp({2, 3});
  const ov::Tensor twin = tensor;
  const void* address = tensor.data();
  tensor.set_shape({3, 1});
  show("Within capacity", elements(twin), tensor.data() == address, tensor.get_byte_size());
  tensor.set_shape({40, 30});
  show("Beyond it", twin.get_shape(), tensor.get_strides()[0], tensor.get_strides()[1]);
  show("data", outcome([&] { tensor.data<const float>(); }), outcome([&] { tensor.data<int32_t>(); }),
       outcome([&] { tensor.data<double>(); }), outcome([] { ramp<int32_t>({1}).data<uint32_t>(); }));

  std::array<float, 8> own{0, 1, 2, 3, 4, 5, 6, 7};
  ov::Tensor view(ov::element::f32, {2, 4}, own.data());
  show("The caller's memory", view.data() == own.data(), outcome([&] { view.set_shape({9}); }));
  const ov::Tensor region(view, {0, 1}, {2, 3});
  ov::Tensor copy(ov::element::f32, {2, 2});
  region.copy_to(copy);
  show("Region", elements(copy), region.is_continuous(), region.get_strides()[0],
       outcome([&] { return ov::Tensor(view, {0, 1}, {2, 5}); }));
  ramp({2, 3}, 10).copy_to(ov::Tensor(ov::element::f32, {2, 3}, own.data(), {16, 4}));
  show("Strides", elements(view));
}

}  // namespace

void try_values() {
  try_shapes();
  try_tensors();
}
