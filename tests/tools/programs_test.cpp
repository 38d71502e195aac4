// Runs the programs as a user would, on the demo's model.

#include <fmt/core.h>
#include <sys/wait.h>

#include <fstream>
#include <nlohmann/json.hpp>

#include "tests/api/models.hpp"
#include "tools/kit/npy.hpp"

namespace tannin::test {
namespace {

using testing::ContainsRegex;

constexpr const char* digits = PROJECT_FOLDER "/samples/digits";

class Programs : public testing::Test {
 protected:
  /// Runs a shell command in the scratch folder, where $M is the model and the programs are on the path.
  int run(const std::string& command) {
    const std::string script =
        fmt::format("cd '{}' && PATH='{}/bin':$PATH && D='{}' && M=$D/model.xml && ({}) >out 2>err",
                    folder_.path().string(), BUILD_FOLDER, digits, command);
    const int status = std::system(script.c_str());  // NOLINT(bugprone-command-processor)
    return WEXITSTATUS(status);
  }
  std::string text_of(const std::string& file) const {
    std::ostringstream text;
    text << std::ifstream(folder_.path() / file).rdbuf();
    return text.str();
  }
  std::string output_of(const std::string& command) {
    EXPECT_EQ(run(command), 0) << command << "\n" << text_of("err");
    return text_of("out");
  }
  /// A crash gives another status.
  std::string refusal_of(const std::string& command) {
    EXPECT_EQ(run(command), 1) << command;
    return text_of("err");
  }
  Tensor save(const std::string& file, element::Type type, const ir::Ints& sizes) const {
    const Tensor tensor = random_tensor(type, sizes, 1, 0, 255);
    tools::write_npy(folder_.path() / file, tensor);
    return tensor;
  }
  Tensor load(const std::string& file) const { return tools::read_npy(folder_.path() / file); }

  ScratchFolder folder_;
};

std::string npy(const std::string& header, const std::string& data) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

TEST_F(Programs, NpyFilesMayHaveEitherByteOrderAndAxisOrder) {
  folder_.write("a.npy",
                npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }\n", "\1\1\1\4\1\2\1\5\1\3\1\6"));
  EXPECT_TRUE(
      elements_match(load("a.npy"), ir::make_tensor(element::i16, {2, 3}, ir::Ints{257, 258, 259, 260, 261, 262})));
  for (const ir::Ints& sizes : {ir::Ints{}, {0, 2}, {5}}) {
    const Tensor saved = save("b.npy", element::f16, sizes);
    EXPECT_TRUE(elements_match(load("b.npy"), saved));
  }
}

TEST_F(Programs, InspectShowsAModelAndDrawsItsPlan) {
  EXPECT_THAT(output_of("tannin inspect $M"), mentions("Input", "Parameters", "FLOP", "Convolution"));
  EXPECT_THAT(output_of("tannin inspect $M -d CPU -p MEMORY_LIMIT=1KiB --html plan.html"),
              mentions("Memory on CPU", "weights", "MEMORY_LIMIT is 1.00 KiB"));
  EXPECT_THAT(text_of("plan.html"), mentions("<!DOCTYPE html>", "The arena"));
  EXPECT_THAT(refusal_of("tannin inspect $M -shape [1,2]"), mentions("--shape"));
  EXPECT_THAT(output_of("benchmark_app -m $M -d CPU -niter 1"),
              mentions("Memory after reading", "Memory after compiling", "Memory after running", "MiB: weights"));
}

TEST_F(Programs, DamagedNpyFilesAreRefused) {
  const auto error = [&](const std::string& content) {
    return error_of([&] { tools::read_npy(folder_.write("a.npy", content)); });
  };
  const std::string whole = npy("{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }", "12345678");
  for (size_t size = 0; size < whole.size(); ++size) EXPECT_THAT(error(whole.substr(0, size)), mentions("a.npy"));
  EXPECT_THAT(error(npy("{'descr': '|O', 'fortran_order': False, 'shape': (), }", "")), mentions("'|O'"));
  EXPECT_THAT(error(npy("{'descr': '<f4', 'shape': (99999999999, 99999999999)}", "")), mentions("a.npy"));
  EXPECT_THAT(error(npy("{'descr': '<f4'}", "")), mentions("no 'shape'"));
}

TEST_F(Programs, RunWritesWhatTheApiComputes) {
  InferRequest request = Core().compile_model(std::string(digits) + "/model.xml", "REFERENCE").create_infer_request();
  request.set_input_tensor(save("in.npy", element::f32, {1, 1, 28, 28}));
  request.infer();
  for (const std::string& device : device_names()) {
    output_of(fmt::format("tannin run -m $M -d {0} -i in.npy -o new/{0} -p NUM_STREAMS=1 PERF_COUNT=YES", device));
    EXPECT_TRUE(is_close(load("new/" + device + "/out_0.npy"), request.get_output_tensor(), 1e-4));
  }
}

TEST_F(Programs, RunExplainsMistakes) {
  save("in.npy", element::f32, {1, 1, 28, 28});
  save("double.npy", element::f64, {1, 1, 28, 28});
  EXPECT_THAT(refusal_of("tannin"), mentions("tannin run"));
  EXPECT_THAT(refusal_of("tannin run -m $M -i in.npy"), mentions("--output"));
  EXPECT_THAT(refusal_of("tannin run -m absent.xml -i in.npy -o o"), mentions("absent.xml"));
  EXPECT_THAT(refusal_of("tannin run -m $M -o o"), mentions("0 file", "'image' f32[1,1,28,28]"));
  EXPECT_THAT(refusal_of("tannin run -m $M -i double.npy -o o"), mentions("double.npy", "f64", "f32"));
  EXPECT_THAT(refusal_of("tannin run -m $M -i $M -o o"), mentions("no .npy file"));
  EXPECT_THAT(refusal_of("tannin run -m $M -i in.npy -o in.npy"), mentions("folder 'in.npy'"));
  EXPECT_THAT(refusal_of("tannin run -m $M -i in.npy -o o -d TPU"), mentions("'TPU'"));
  EXPECT_THAT(refusal_of("tannin run -m $M -i in.npy -o o -p PERF_COUNT"), mentions("NUM_STREAMS=2"));
  EXPECT_THAT(refusal_of("tannin run -m $M -i in.npy -o o -p GPU_MEMORY_STATISTICS=1"), mentions("get_property"));
}

TEST_F(Programs, ALongerBinNeedsItsProperty) {
  save("in.npy", element::f32, {1, 1, 28, 28});
  output_of("cp $M m.xml && cat $D/model.bin in.npy >m.bin");
  EXPECT_THAT(refusal_of("tannin run -m m.xml -i in.npy -o o"), mentions("m.xml", "m.bin", "ALLOW_SHARED_WEIGHTS"));
  EXPECT_THAT(output_of("tannin run -m m.xml -i in.npy -o o -p ALLOW_SHARED_WEIGHTS=YES"), mentions("f32[1,10]"));
}

TEST_F(Programs, ConvertReshapesAndCompresses) {
  EXPECT_THAT(output_of("tannin convert -m $M -o small.xml --fp16 --shape '[?,1,28,28]'"), mentions("Kept in f32"));
  EXPECT_LT(text_of("small.bin").size(), 0.51 * std::filesystem::file_size(std::string(digits) + "/model.bin"));
  EXPECT_THAT(output_of("classify small.xml $D/7.png"), mentions("class 7: 0.9"));
  EXPECT_EQ(Core().read_model(folder_.path() / "small.xml")->output().get_partial_shape().to_string(), "[?,10]");
}

TEST_F(Programs, BenchmarkPrintsTheLinesThatScriptsParse) {
  for (const char* options :
       {"", "-hint latency", "-api async -nireq 3 -nstreams 2", "--hint=none -d=CPU -no_warmup=false"}) {
    const std::string report = output_of(fmt::format("benchmark_app -m $M -niter 7 {}", options));
    for (const char* label : {"Read model took", "Compile model took", "First inference took",
                              "Duration:", "Median:", "Average:", "Min:", "Max:"}) {
      EXPECT_THAT(report, ContainsRegex(fmt::format("\\[ INFO \\] +{} +[0-9]+\\.[0-9]+ ms", label)));
    }
    EXPECT_THAT(report, ContainsRegex("Count: +7 iterations"));
    EXPECT_THAT(report, ContainsRegex("Throughput: +[0-9.]+ FPS"));
  }
}

TEST_F(Programs, BenchmarkShowsStepsAndShapes) {
  const std::string report = output_of(
      "benchmark_app -m $M -niter 4 -shape 'image[?,1,28,28]' -data_shape '[2,1,28,28][5,1,28,28]' -pc -pcseq");
  EXPECT_THAT(report, ContainsRegex("EXECUTED +layerType: Convolution +execType: [a-z]"));
  EXPECT_THAT(report, mentions("Model batch size: 2", "Latency of input set 1: f32[5,1,28,28]"));
  EXPECT_THAT(output_of("benchmark_app -m $M -niter 1 -b 3 -op f16 --mean_values [1] --scale_values image[2]"),
              mentions("f32[3,1,28,28]", ": f16 /"));
}

TEST_F(Programs, CompareReportsInThreeFormsAndByItsStatus) {
  save("x.npy", element::f32, {1, 1, 28, 28});
  EXPECT_THAT(output_of("tannin compare -m $M -i x.npy --baseline-device REFERENCE"),
              mentions("Own error", "0.001 holds"));
  // A name from a model stays text.
  EXPECT_EQ(
      run(R"(sed 's/<layer \(id="[0-9]*"\) name="/<layer \1 name="\&lt;script\&gt;/' $M >m.xml && cp $D/model.bin m.bin && )"
          "tannin compare -m m.xml -i x.npy -p ENFORCE_BF16=YES -t 1e-5 --json r.json --html r.html"),
      2);
  EXPECT_THAT(text_of("out"), mentions("does not hold", "The first layer to diverge is '<script>"));
  const auto report = nlohmann::json::parse(text_of("r.json"));
  EXPECT_FALSE(report["holds"]);
  EXPECT_EQ(report["first_divergent"], report["layers"][0]["name"]);
  EXPECT_THAT(text_of("r.html"), testing::AllOf(mentions("<svg", "&#60;script"), testing::Not(mentions("<script"))));
  EXPECT_THAT(refusal_of("tannin compare -m $M -i x.npy"), mentions("Both sides", "--baseline"));
}

TEST_F(Programs, CompareReadsInputsAndTensorsFromAnNpzFile) {
  const auto model = Core().read_model(std::string(digits) + "/model.xml");
  const std::string input = model->input().get_any_name() + ".npy", output = model->output().get_any_name() + ".npy";
  save(input, element::f32, {1, 1, 28, 28});
  const std::string pack = fmt::format("'{}' -E tar cf dump.npz --format=zip {} {}", CMAKE_PROGRAM, input, output);
  output_of(fmt::format("tannin run -m $M -i {} -o . && mv out_0.npy {} && {}", input, output, pack));
  EXPECT_THAT(output_of("tannin compare -m $M -b dump.npz"), mentions("2 arrays", "0.0e+00", "holds"));
  EXPECT_THAT(refusal_of("head -c 300 dump.npz >cut.npz && tannin compare -m $M -b cut.npz"),
              mentions("cut.npz", "cut short"));
}

TEST_F(Programs, CompareSavesTheLayersThatNeedF32) {
  save("x.npy", element::f32, {1, 1, 28, 28});
  EXPECT_THAT(output_of("tannin compare -m $M -i x.npy -p ENFORCE_BF16=YES --max-error 1e-7 --save kept.xml"),
              mentions("layers in f32", "Time (ms)"));
  EXPECT_THAT(text_of("kept.xml"), mentions("KEEP_IN_F32"));
  EXPECT_THAT(refusal_of("tannin compare -m $M -i x.npy --max-error 0 --baseline-device REFERENCE"),
              mentions("Leave out"));
}

TEST_F(Programs, BenchmarkShowsInputAndComputePrecisionApart) {
  for (const std::string& device : device_names()) {
    EXPECT_THAT(output_of("benchmark_app -m $M -niter 1 -ip u8 -infer_precision bf16 -d " + device),
                mentions("Precision: inputs u8, weights f32, compute bf16"));
  }
}

TEST_F(Programs, BenchmarkReadsFilesAndFolders) {
  save("a.npy", element::f32, {1, 1, 28, 28});
  folder_.write("b.bin", std::string(size_t{28} * 28 * 4, '\0'));
  EXPECT_THAT(output_of("benchmark_app -m $M -niter 3 -i image:a.npy,b.bin $D/3.png"), mentions("Input set 2:"));
  EXPECT_THAT(output_of("mkdir f && cp $D/*.png f && benchmark_app -m $M -niter 1 -i f"), mentions("Input set 9:"));
}

TEST_F(Programs, BenchmarkWritesReportsAndConfigurations) {
  output_of(
      "benchmark_app -m $M -niter 5 -nthreads 1 -report_type average_counters -report_folder r -dump_config c.json");
  EXPECT_THAT(text_of("r/benchmark_report.csv"), mentions("total number of iterations;5"));
  EXPECT_THAT(text_of("r/benchmark_average_counters_report.csv"), mentions(";EXECUTED;Convolution;"));
  EXPECT_THAT(output_of("benchmark_app -m $M -niter 5 -load_config c.json -report_type no_counters -json_stats"),
              mentions("INFERENCE_NUM_THREADS: 1"));
  EXPECT_EQ(nlohmann::json::parse(text_of("benchmark_report.json"))["execution_results"]["iterations_num"], 5);
}

TEST_F(Programs, BenchmarksOptionsOverrideAConfigurationKeyByKey) {
  output_of("benchmark_app -m $M -niter 1 -nstreams CPU:2 -nthreads CPU:2 -dump_config c.json");
  EXPECT_EQ(nlohmann::json::parse(text_of("c.json"))["CPU"]["NUM_STREAMS"], "2");
  const std::string load = "benchmark_app -m $M -niter 1 -d AUTO:CPU -load_config c.json ";
  EXPECT_THAT(output_of(load + "-nstreams 1"), mentions("NUM_STREAMS: 1"));
  output_of(load + "-nstreams CPU:1 -dump_config both.json");
  EXPECT_THAT(text_of("both.json"), mentions(R"("NUM_STREAMS": "1")", R"("INFERENCE_NUM_THREADS": "2")"));
}

TEST_F(Programs, BenchmarkTakesTheRestOfOpenVinosOptions) {
  EXPECT_THAT(output_of("benchmark_app -m $M -niter 3 -inference_only False -pc True -pin YES -nstreams CPU:1,GPU:2"),
              mentions("GFLOP/s", "ENABLE_CPU_PINNING: YES", "NUM_STREAMS: 1", "Count:"));
  EXPECT_THAT(output_of("benchmark_app -m $M -niter 2 -lfile -i $D/3.png"), testing::Not(mentions("Read model")));
  std::ofstream blob(folder_.path() / "m.blob", std::ios::binary);
  Core().compile_model(std::string(digits) + "/model.xml", "CPU").export_model(blob);
  blob.close();
  EXPECT_THAT(output_of("benchmark_app -m m.blob -niter 2"), mentions("Import model took", "image (node: "));
}

TEST_F(Programs, BenchmarkWritesTheGraphAndATrace) {
  output_of("benchmark_app -m $M -niter 4 -exec_graph_path graph.xml -trace trace.json");
  EXPECT_THAT(text_of("graph.xml"), ContainsRegex("execTimeMcs=\"[0-9]+\" layerType=\"Convolution\""));
  const auto events = nlohmann::json::parse(text_of("trace.json"))["traceEvents"];
  EXPECT_EQ(std::ranges::count_if(events, [](const auto& event) { return event["name"] == "Inference"; }), 4);
  EXPECT_GT(events.back()["args"]["bytes"], 0);
}

TEST_F(Programs, BenchmarkPrintsItsResultsWhenInterrupted) {
  // The rate is low, so that the loop mostly sleeps. The signal is sent once the program catches it.
  const std::string report = output_of(
      "benchmark_app -m $M -t 600 -max_irate 50 & until grep -q '^SigCgt.*[2367abef]$' /proc/$!/status; do sleep 0.1; "
      "done; kill -INT $!; wait $!");
  EXPECT_THAT(report, mentions("Interrupted", "Throughput:"));
}

TEST_F(Programs, BenchmarkExplainsMistakes) {
  const auto refusal = [&](const char* options) { return refusal_of(fmt::format("benchmark_app -m $M {}", options)); };
  EXPECT_THAT(refusal("-niter -3"), mentions("niter"));
  EXPECT_THAT(refusal("-t nan"), mentions("nan"));
  EXPECT_THAT(refusal("-hint fast"), mentions("latency"));
  EXPECT_THAT(refusal("-nosuch"), mentions("nosuch"));
  EXPECT_THAT(refusal("-shape 1,2"), mentions("-shape", "[...]"));
  EXPECT_THAT(refusal("-shape [1,3,28,28]"), mentions("Cannot reshape", "Convolution"));
  EXPECT_THAT(refusal("-shape x[1]"), mentions("no input called 'x'", "'image'"));
  EXPECT_THAT(refusal("-shape '[?,1,28,28]'"), mentions("dynamic", "-data_shape"));
  EXPECT_THAT(refusal("-data_shape [2,1,28,28]"), mentions("does not fit", "-shape"));
  EXPECT_THAT(refusal("-b 2000000000"), mentions("The model needs"));
  EXPECT_THAT(refusal("-i $D/model.bin"), mentions("model.bin holds", "3136"));
  EXPECT_THAT(refusal("-i $M"), mentions("model.xml", "picture"));
  EXPECT_THAT(refusal("-load_config $M"), mentions("model.xml", "JSON"));
}

TEST_F(Programs, QueryDevicePrintsEveryProperty) {
  const Core core;
  const std::string text = output_of("query_device");
  const auto json = nlohmann::json::parse(output_of("query_device --json"));
  for (const std::string& device : core.get_available_devices()) {
    EXPECT_EQ(json["devices"][device]["FULL_DEVICE_NAME"], core.get_property(device, device::full_name));
    for (const std::string& key : core.get_property(device, supported_properties)) {
      EXPECT_THAT(text, ContainsRegex(key + "( : [^\n]|:\n)"));
    }
  }
}

TEST_F(Programs, WithoutAnOpenClDriverTheCpuWorksAndTheGpuSaysWhy) {
  const std::string no_driver = "mkdir -p none && export OCL_ICD_VENDORS=$PWD/none/ && unset OCL_ICD_FILENAMES && ";
  EXPECT_THAT(output_of(no_driver + "query_device"), mentions("] CPU\n", "There is no GPU device", "driver"));
  EXPECT_THAT(output_of(no_driver + "benchmark_app -m $M -niter 1 -d AUTO:GPU,CPU"), mentions("Devices: [ CPU ]"));
  EXPECT_THAT(refusal_of(no_driver + "benchmark_app -m $M -d GPU"), mentions("There is no GPU device"));
  EXPECT_THAT(output_of("touch libOpenCL.so.1 && LD_LIBRARY_PATH=$PWD query_device"),
              mentions("] CPU\n", "The OpenCL loader is missing"));
}

// The plugin's copy asks for a loader that no machine has.
TEST_F(Programs, WithoutAnOpenClLoaderTheCpuWorksAndTheGpuSaysWhy) {
  ASSERT_EQ(run("cp -r '" BUILD_FOLDER "/lib' . && mkdir bin && cp $(which benchmark_app) bin && "
                "sed -i 's/libOpenCL.so.1/libOpenCL.so.9/' lib/libtannin_gpu.so"),
            0);
  EXPECT_THAT(refusal_of("bin/benchmark_app -m $M -d GPU"), mentions("loader is missing", "ocl-icd-libopencl1"));
  EXPECT_THAT(output_of("bin/benchmark_app -m $M -niter 1 -d AUTO:GPU,CPU"), mentions("Devices: [ CPU ]"));
}

// A model from a stranger may come with anything beside it.
TEST_F(Programs, TakeNoLibraryFromTheCurrentFolder) {
  ASSERT_EQ(run("touch $(ldd '" BUILD_FOLDER "'/lib/*.so | awk '/=>/ { print $1 }')"), 0);
  EXPECT_THAT(output_of("benchmark_app -m $M -niter 1"), mentions("Throughput"));
  EXPECT_THAT(output_of("classify $M $D/2.png"), mentions("class 2: 0.9"));
}

TEST_F(Programs, TheSamplesReadDigits) {
  for (int digit = 0; digit < 10; ++digit) {
    EXPECT_THAT(output_of(fmt::format("classify $M $D/{}.png", digit)), mentions(fmt::format("class {}: 0.9", digit)));
  }
  EXPECT_THAT(refusal_of("classify $M $M"), mentions("Cannot read the picture"));
  EXPECT_THAT(output_of("stream $M CPU $D/3.png $D/1.png $D/4.png $D/1.png $D/5.png | cut -d' ' -f2 | tr -d '\\n'"),
              "31415");
}

TEST_F(Programs, TheSamplesSegmentAndDetect) {
  // A picture that is black on the left and white on the right, and one of another size.
  folder_.write("a.pgm", std::string("P5 4 2 255 \0\0\0\xff\0\0\0\xff", 19));
  folder_.write("b.pgm", "P5 20 10 255 " + std::string(200, '\xff'));
  Sketch segmenter;
  const ir::Term pixels = segmenter.input({1, 1, 2, 4});
  save_model(model_of(segmenter.giving({ir::concat({128 - pixels, pixels - 128}, 1)})), folder_.path() / "s.xml");
  EXPECT_EQ(output_of("segment s.xml a.pgm tinted.png"), "class 0: 6 pixels\nclass 1: 2 pixels\n");
  EXPECT_THAT(output_of("segment s.xml tinted.png again.png"), mentions("class 0"));

  // It always finds one box, whose right edge is at the picture's brightness.
  Sketch detector;
  const ir::Term brightness = detector.input({1, 1, 2, 4}).reduce("ReduceMean", {2, 3}, true) / 255;
  ir::Terms row;
  for (const double value : {0.0, 3.0, 0.75, 0.0, 0.5}) row.push_back(brightness.like(value).viewed({1, 1, 1, 1}));
  row.insert(row.end(), {brightness, brightness.like(1).viewed({1, 1, 1, 1})});
  save_model(model_of(detector.giving({ir::concat(row, 3)})), folder_.path() / "d.xml");
  const std::string small = "a.pgm: class 3 from (0, 1) to (1, 2), score 0.75\n";
  EXPECT_EQ(output_of("detect d.xml CPU a.pgm b.pgm a.pgm"),
            small + "b.pgm: class 3 from (0, 5) to (20, 10), score 0.75\n" + small);
  EXPECT_THAT(refusal_of("detect $M CPU a.pgm"), mentions("DetectionOutput"));
}

TEST_F(Programs, TheSamplesChangeShapeAndPrecision) {
  EXPECT_THAT(output_of("dynamic_shapes $M"), mentions("[1..16,1,28,28] gives [1..16,10]", "[5,1,28,28] gives [5,10]"));
  EXPECT_THAT(output_of("bf16 $M $D/4.png"), mentions("f32: element 4", "Relative L2 error"));
}

TEST_F(Programs, TheMemorySampleGetsAllOfItBack) {
  if (!std::ranges::contains(device_names(), "GPU")) GTEST_SKIP() << "There is no OpenCL device.";
  EXPECT_THAT(output_of("gpu_memory $M"), ContainsRegex("start: 0 bytes\nCompiled: [1-9].*Released: 0 bytes"));
}

TEST_F(Programs, AnInstalledTreeWorksWhereverItIsMoved) {
  output_of(
      fmt::format("'{0}' --install '{1}' --prefix first && mv first moved && "
                  "'{0}' -S $D/.. -B own {2} -DCMAKE_PREFIX_PATH=$PWD/moved && '{0}' --build own --target classify",
                  CMAKE_PROGRAM, BUILD_FOLDER, TOOLCHAIN));
  EXPECT_THAT(output_of("moved/bin/classify $M $D/2.png"), mentions("class 2: 0.9"));
  EXPECT_THAT(output_of("own/classify $M $D/2.png"), mentions("class 2: 0.9"));
}

}  // namespace
}  // namespace tannin::test
