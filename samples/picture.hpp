#pragma once

// What the samples share: reading a picture, teaching a model to take pictures of any size, and a ring of requests.

#include <stb/stb_image.h>

#include <tannin/tannin.hpp>

namespace ov = tannin;

/// Builds conversion and resizing into an NCHW model, whose input becomes u8 [1,?,?,C] and whose output f32.
inline std::shared_ptr<ov::Model> taking_pictures(const std::shared_ptr<ov::Model>& model, bool wants_bgr = false) {
  ov::layout::set_layout(model->input(), "NCHW");
  ov::set_batch(model, 1);
  ov::preprocess::PrePostProcessor processor(model);
  processor.input().tensor().set_element_type(ov::element::u8).set_layout("NHWC").set_spatial_dynamic_shape();
  processor.input().preprocess().convert_element_type().resize(ov::preprocess::ResizeAlgorithm::RESIZE_LINEAR);
  if (wants_bgr) processor.input().preprocess().reverse_channels();
  processor.output().tensor().set_element_type(ov::element::f32);
  return processor.build();
}

/// A PNG, JPEG or BMP file as a tensor for such a model, in grey or RGB.
inline ov::Tensor read_picture(const std::string& path, const ov::CompiledModel& model) {
  const auto channels = static_cast<int>(model.input().get_partial_shape()[3].get_length());
  if (channels != 1 && channels != 3) throw std::runtime_error("The model must take a grey or an RGB image.");
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> pixels(stbi_load(path.c_str(), &width, &height, nullptr, channels),
                                                         stbi_image_free);
  if (!pixels) throw std::runtime_error("Cannot read the picture " + path + ": " + stbi_failure_reason());
  const ov::Tensor picture(ov::element::u8, ov::PartialShape{1, height, width, channels}.to_shape());
  std::copy_n(pixels.get(), picture.get_size(), picture.data<uint8_t>());
  return picture;
}

/// Runs the pictures with several requests at once, and calls `use(path, request)` for each, in order.
template <typename Use>
void run_stream(const std::shared_ptr<ov::Model>& model, const std::string& device,
                const std::vector<std::string>& paths, const Use& use) {
  const ov::CompiledModel compiled =
      ov::Core().compile_model(model, device, ov::hint::performance_mode(ov::hint::PerformanceMode::THROUGHPUT));
  std::vector<ov::InferRequest> ring(compiled.get_property(ov::optimal_number_of_infer_requests));
  for (ov::InferRequest& request : ring) request = compiled.create_infer_request();

  // Picture i goes to request i % n, which first hands in the result for picture i - n.
  for (size_t i = 0; i < paths.size() + ring.size(); ++i) {
    ov::InferRequest& request = ring[i % ring.size()];
    if (i >= ring.size()) {
      request.wait();
      use(paths[i - ring.size()], request);
    }
    if (i < paths.size()) {
      request.set_input_tensor(read_picture(paths[i], compiled));
      request.start_async();
    }
  }
}
