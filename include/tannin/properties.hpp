#pragma once

// Every property, with its key, type, access and meaning. The key may stand in for it, and text for its value.

#include <map>
#include <ostream>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tannin/any.hpp"
#include "tannin/element_type.hpp"

namespace tannin {

template <typename T, PropertyMutability Mutability = PropertyMutability::RW>
class Property {
 public:
  using value_type = T;

  constexpr Property(const char* key, const char* help) : key_(key), help_(help) {}
  constexpr const char* name() const { return key_; }
  constexpr const char* help() const { return help_; }

  /// The entry that sets this property.
  std::pair<std::string, Any> operator()(const T& value) const {
    static_assert(Mutability == PropertyMutability::RW, "This property is read-only. Read it with get_property.");
    return {key_, value};
  }

  friend bool operator==(const Property& property, const std::string& key) { return key == property.key_; }
  friend bool operator==(const std::string& key, const Property& property) { return key == property.key_; }
  friend bool operator!=(const Property& property, const std::string& key) { return key != property.key_; }
  friend bool operator!=(const std::string& key, const Property& property) { return key != property.key_; }
  friend std::ostream& operator<<(std::ostream& out, const Property& property) { return out << property.key_; }

 private:
  const char* key_;
  const char* help_;
};

template <typename T>
using ReadOnlyProperty = Property<T, PropertyMutability::RO>;

/// Enables an overload for one or more entries, such as `num_streams(2)`.
template <typename... Entries>
using IfEntries =
    std::enable_if_t<(sizeof...(Entries) > 0) && (std::is_convertible_v<Entries, AnyMap::value_type> && ...), int>;

/// The meaning of the property with this key, or "" if there is none.
std::string property_help(const std::string& key);

/// The enumerators below print as their names.
template <typename Enum, typename = decltype(enumerator_names(std::declval<Enum>()))>
std::ostream& operator<<(std::ostream& out, Enum value) {
  return out << Any(value).as<std::string>();
}

inline constexpr ReadOnlyProperty<std::vector<PropertyName>> supported_properties{
    "SUPPORTED_PROPERTIES", "The keys that can be read, each with whether it can be set."};
inline constexpr ReadOnlyProperty<std::vector<std::string>> available_devices{
    "AVAILABLE_DEVICES", "The numbers of the devices of this kind."};
inline constexpr ReadOnlyProperty<std::vector<PropertyName>> caching_properties{
    "CACHING_PROPERTIES", "The keys whose values tell one device's cache entries from another's."};
inline constexpr ReadOnlyProperty<std::tuple<unsigned, unsigned>> range_for_streams{
    "RANGE_FOR_STREAMS", "The fewest and the most streams that are of use."};
inline constexpr ReadOnlyProperty<std::tuple<unsigned, unsigned, unsigned>> range_for_async_infer_requests{
    "RANGE_FOR_ASYNC_INFER_REQUESTS", "The fewest and the most requests that are of use at once, and the step."};
inline constexpr ReadOnlyProperty<std::string> model_name{"NETWORK_NAME", "The name of a compiled model."};
inline constexpr ReadOnlyProperty<std::vector<std::string>> execution_devices{
    "EXECUTION_DEVICES", "The device that a compiled model runs on."};
inline constexpr ReadOnlyProperty<unsigned> optimal_number_of_infer_requests{
    "OPTIMAL_NUMBER_OF_INFER_REQUESTS", "How many running requests keep a compiled model's device busy."};
inline constexpr ReadOnlyProperty<std::vector<element::Type>> weights_precision{
    "WEIGHTS_PRECISION", "The types in which a compiled model's file stores its weights, the commonest first."};
inline constexpr ReadOnlyProperty<std::string> precision_kernels{
    "PRECISION_KERNELS", "How a compiled model runs its bf16, f16 and int8 products: native, emulated, mixed or none."};

inline constexpr Property<bool> allow_shared_weights{
    "ALLOW_SHARED_WEIGHTS", "Accept a .bin that is longer than the model needs, as one that models share is."};
inline constexpr Property<std::string> cache_dir{"CACHE_DIR",
                                                 "A folder that keeps the GPU's built programs; empty for none."};
inline constexpr ReadOnlyProperty<bool> loaded_from_cache{
    "LOADED_FROM_CACHE", "Whether compiling was skipped. It never is: the cache keeps only the GPU's programs."};
inline constexpr Property<bool> enable_mmap{"ENABLE_MMAP", "Map a model's weights file into memory."};
inline constexpr ReadOnlyProperty<std::map<std::string, uint64_t>> memory_statistics{
    "MEMORY_STATISTICS", "The bytes that a compiled model or a device holds: by purpose, in total, and at the peak."};
inline constexpr Property<uint64_t> memory_limit{
    "MEMORY_LIMIT", "The most that a device's models may hold together, in bytes or as 512MiB or 4GB; 0 for no limit."};
inline constexpr Property<bool> enable_profiling{"PERF_COUNT", "Time each step, for get_profiling_info."};
inline constexpr Property<int> inference_num_threads{
    "INFERENCE_NUM_THREADS", "The most threads that a model runs on; 0 for all that the process may use."};
inline constexpr Property<int> compilation_num_threads{"COMPILATION_NUM_THREADS",
                                                       "The most threads that compile a model; 0 for no limit."};

enum class CacheMode { OPTIMIZE_SIZE, OPTIMIZE_SPEED };
inline std::vector<std::string> enumerator_names(CacheMode /*of*/) { return {"OPTIMIZE_SIZE", "OPTIMIZE_SPEED"}; }

inline constexpr Property<CacheMode> cache_mode{"CACHE_MODE", "Whether the cache leaves out a model's weights."};

/// Only CORE pins. Streams keep to NUMA nodes and kinds of core in any case.
enum class Affinity { NONE, CORE, NUMA, HYBRID_AWARE };
inline std::vector<std::string> enumerator_names(Affinity /*of*/) { return {"NONE", "CORE", "NUMA", "HYBRID_AWARE"}; }

inline constexpr Property<Affinity> affinity{"AFFINITY", "An old spelling: CORE is ENABLE_CPU_PINNING=YES."};
inline constexpr Property<bool> enforce_bf16{"ENFORCE_BF16", "An old spelling: YES is INFERENCE_PRECISION_HINT=bf16."};

namespace streams {

/// A number of streams, or AUTO.
struct Num {
  constexpr Num(int count = -1) : num(count) {}
  explicit Num(const std::string& text);
  constexpr operator int() const { return num; }
  std::string to_string() const { return num < 0 ? "AUTO" : std::to_string(num); }

  int num;
};

inline std::ostream& operator<<(std::ostream& out, const Num& count) { return out << count.to_string(); }

inline constexpr Num AUTO;  // NOLINT(readability-identifier-naming)
inline constexpr Property<Num> num{
    "NUM_STREAMS", "How many requests run side by side; AUTO suits the hint, or THROUGHPUT if none is set with it."};

}  // namespace streams

inline constexpr Property<streams::Num> num_streams = streams::num;

namespace hint {

using tannin::operator<<;  // NOLINT(misc-unused-using-decls): argument-dependent lookup uses it.

enum class PerformanceMode { LATENCY, THROUGHPUT, CUMULATIVE_THROUGHPUT };
inline std::vector<std::string> enumerator_names(PerformanceMode /*of*/) {
  return {"LATENCY", "THROUGHPUT", "CUMULATIVE_THROUGHPUT"};
}

enum class ExecutionMode { PERFORMANCE, ACCURACY };
inline std::vector<std::string> enumerator_names(ExecutionMode /*of*/) { return {"PERFORMANCE", "ACCURACY"}; }

enum class Priority { LOW, MEDIUM, HIGH, DEFAULT = MEDIUM };
inline std::vector<std::string> enumerator_names(Priority /*of*/) { return {"LOW", "MEDIUM", "HIGH"}; }

enum class SchedulingCoreType { ANY_CORE, PCORE_ONLY, ECORE_ONLY };
inline std::vector<std::string> enumerator_names(SchedulingCoreType /*of*/) {
  return {"ANY_CORE", "PCORE_ONLY", "ECORE_ONLY"};
}

inline constexpr Property<PerformanceMode> performance_mode{
    "PERFORMANCE_HINT", "Favour the LATENCY of one request, or the THROUGHPUT of many."};
inline constexpr Property<unsigned> num_requests{"PERFORMANCE_HINT_NUM_REQUESTS",
                                                 "The most requests that the program runs at once; 0 for no limit."};
inline constexpr Property<ExecutionMode> execution_mode{
    "EXECUTION_MODE_HINT", "ACCURACY rules out algorithms, such as Winograd's, that round more than a plain sum."};
inline constexpr Property<element::Type> inference_precision{"INFERENCE_PRECISION_HINT",
                                                             "The type that convolutions and matrix products read."};
inline constexpr Property<bool> emulate_precision{
    "EMULATE_PRECISION", "Round as the bf16, f16 or int8 kernels would, but compute with the f32 ones."};
inline constexpr Property<std::string> keep_in_f32{
    "KEEP_IN_F32", "Layers that bf16 and f16 leave alone: names, with commas between them; * and ? are wildcards."};
inline constexpr Property<float> activations_scale_factor{
    "ACTIVATIONS_SCALE_FACTOR", "Hold f16 tensors this many times smaller, for a model that overflows f16."};
inline constexpr Property<uint64_t> dynamic_quantization_group_size{
    "DYNAMIC_QUANTIZATION_GROUP_SIZE", "Round activations to bytes in groups of this size; 0 for not at all."};
inline constexpr Property<bool> enable_cpu_pinning{"ENABLE_CPU_PINNING",
                                                   "Bind each thread to a core while it computes."};
inline constexpr Property<bool> enable_hyper_threading{"ENABLE_HYPER_THREADING",
                                                       "Let streams use both hardware threads of a core."};
inline constexpr Property<SchedulingCoreType> scheduling_core_type{
    "SCHEDULING_CORE_TYPE", "Keep to the performance or the efficient cores of a processor that has both."};
inline constexpr Property<bool> allow_auto_batching{"ALLOW_AUTO_BATCHING", "Join requests into batches."};
inline constexpr Property<Priority> model_priority{"MODEL_PRIORITY", "A model's claim on a device that it shares."};

}  // namespace hint

namespace log {

using tannin::operator<<;  // NOLINT(misc-unused-using-decls): argument-dependent lookup uses it.

enum class Level { NO, ERR, WARNING, INFO, DEBUG, TRACE };
inline std::vector<std::string> enumerator_names(Level /*of*/) {
  return {"LOG_NONE", "LOG_ERROR", "LOG_WARNING", "LOG_INFO", "LOG_DEBUG", "LOG_TRACE"};
}

inline constexpr Property<Level> level{"LOG_LEVEL", "Below LOG_WARNING, no notice is written to standard error."};

}  // namespace log

namespace device {

using tannin::operator<<;  // NOLINT(misc-unused-using-decls): argument-dependent lookup uses it.

enum class Type { INTEGRATED, DISCRETE };
inline std::vector<std::string> enumerator_names(Type /*of*/) { return {"integrated", "discrete"}; }

inline constexpr ReadOnlyProperty<std::string> full_name{"FULL_DEVICE_NAME", "The device's name, for people."};
inline constexpr ReadOnlyProperty<std::string> architecture{"DEVICE_ARCHITECTURE", "The device's family."};
inline constexpr ReadOnlyProperty<Type> type{"DEVICE_TYPE", "Whether it is integrated, or has memory of its own."};
inline constexpr ReadOnlyProperty<std::vector<std::string>> capabilities{"OPTIMIZATION_CAPABILITIES",
                                                                         "The types that it has kernels for."};

inline constexpr ReadOnlyProperty<std::string> uuid{"DEVICE_UUID", "The device's own identifier, in hexadecimal."};
inline constexpr ReadOnlyProperty<std::map<std::string, uint64_t>> gops{
    "DEVICE_GOPS", "An estimate of its peak, in billions of operations a second, by element type."};

inline constexpr Property<std::string> id{"DEVICE_ID", "The number of the device that the name GPU alone stands for."};

struct Priorities : Property<std::string> {
  using Property::Property;

  template <typename... Names>
  std::pair<std::string, Any> operator()(const std::string& first, const Names&... others) const {
    return {name(), (first + ... + ("," + std::string(others)))};
  }
};

inline constexpr Priorities priorities{"MULTI_DEVICE_PRIORITIES",
                                       "The list that AUTO, MULTI or HETERO alone stands for."};

/// What `capabilities` may hold.
namespace capability {
// NOLINTBEGIN(readability-identifier-naming)
inline constexpr const char *FP32 = "FP32", *FP16 = "FP16", *BF16 = "BF16", *INT8 = "INT8", *WINOGRAD = "WINOGRAD",
                            *EXPORT_IMPORT = "EXPORT_IMPORT";
// NOLINTEND(readability-identifier-naming)
}  // namespace capability

/// Properties that apply only if the model goes to that device: `device::properties("CPU", num_streams(2))`.
std::pair<std::string, Any> properties(const std::string& device, const AnyMap& entries);
template <typename... Entries, IfEntries<Entries...> = 0>
std::pair<std::string, Any> properties(const std::string& device, const Entries&... entries) {
  return properties(device, AnyMap{entries...});
}

}  // namespace device

inline constexpr ReadOnlyProperty<unsigned> optimal_batch_size{
    "OPTIMAL_BATCH_SIZE", "How many requests it is best to join into one: none are."};
inline constexpr ReadOnlyProperty<unsigned> max_batch_size{"MAX_BATCH_SIZE",
                                                           "How many requests can be joined into one: none are."};

namespace cpu {

inline constexpr ReadOnlyProperty<std::string> instruction_set{"CPU_INSTRUCTION_SET",
                                                               "The vector instructions in use."};

}  // namespace cpu

namespace gpu {

inline constexpr ReadOnlyProperty<std::map<std::string, uint64_t>> memory_statistics{
    "GPU_MEMORY_STATISTICS", "The bytes that the process holds on the device now, by kind of allocation."};
inline constexpr ReadOnlyProperty<uint64_t> device_total_mem_size{"GPU_DEVICE_TOTAL_MEM_SIZE",
                                                                  "The device's memory, in bytes."};
inline constexpr ReadOnlyProperty<int> execution_units_count{"GPU_EXECUTION_UNITS_COUNT",
                                                             "The number of compute units."};

inline constexpr ReadOnlyProperty<uint64_t> device_max_alloc_mem_size{"GPU_DEVICE_MAX_ALLOC_MEM_SIZE",
                                                                      "The largest buffer, in bytes."};
inline constexpr ReadOnlyProperty<std::string> platform{"GPU_PLATFORM", "The OpenCL platform."};
inline constexpr ReadOnlyProperty<std::string> driver_version{"GPU_DRIVER_VERSION", "The OpenCL driver's version."};
inline constexpr ReadOnlyProperty<std::string> stand_in_reason{"GPU_STAND_IN_REASON",
                                                               "Why a CPU driver serves in place of a GPU."};
inline constexpr ReadOnlyProperty<std::string> uarch_version{"GPU_UARCH_VERSION",
                                                             "The generation of the GPU's design."};
inline constexpr Property<std::string> matrix_unit{
    "GPU_MATRIX_UNIT", "What multiplies f16 and bf16 matrices: AUTO, NONE, MMA, DPAS_8, DPAS_16 or SUB_GROUPS."};
inline constexpr Property<bool> tuning{"GPU_TUNING", "Time the tiles of static products while compiling."};
inline constexpr Property<bool> enable_loop_unrolling{"GPU_ENABLE_LOOP_UNROLLING", "Unroll a model's short loops."};

namespace hint {

using ThrottleLevel = tannin::hint::Priority;

inline constexpr Property<tannin::hint::Priority> queue_priority{"GPU_QUEUE_PRIORITY",
                                                                 "The priority of a model's queues."};
inline constexpr Property<tannin::hint::Priority> host_task_priority{"GPU_HOST_TASK_PRIORITY",
                                                                     "The priority of its work on the host."};
inline constexpr Property<ThrottleLevel> queue_throttle{"GPU_QUEUE_THROTTLE",
                                                        "How eagerly the driver polls the device."};

}  // namespace hint
}  // namespace gpu

/// OpenVINO's name, though these serve any vendor's GPU.
namespace intel_gpu = gpu;

}  // namespace tannin
