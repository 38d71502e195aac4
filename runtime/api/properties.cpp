#include "runtime/api/properties.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <numeric>
#include <set>

#include "runtime/devices.hpp"
#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin::runtime {
namespace {

struct Row {
  std::string_view key;
  const char* help;
  /// Checks a value and gives it in its own type. Null for a read-only property.
  Any (*check)(const Any& value) = nullptr;
  Any initial;
  /// The one kind of device that has it, if not all do.
  std::string_view kind;
  /// For a hint that Tannin cannot follow: what happens instead, as with the default.
  std::string_view instead;

  bool serves(std::string_view device) const {
    const bool is_one_device = device == "CPU" || device == "GPU" || device == "REFERENCE";
    return kind.empty() || kind == device || !is_one_device;
  }
};

/// No machine has more cores, and a thread for each must not exhaust the system.
constexpr int max_count = 4096;

template <typename T>
Any check(const Any& value) {
  const T typed = value.as<T>();
  if constexpr (std::is_same_v<T, int> || std::is_same_v<T, unsigned>) {
    require(std::cmp_greater_equal(typed, 0) && typed <= max_count, "{} is not between 0 and {}.", typed, max_count);
  } else if constexpr (std::is_same_v<T, float>) {
    require(std::abs(typed) <= 1e9F, "{} is not a number of at most 10^9.", typed);
  } else if constexpr (std::is_same_v<T, element::Type>) {
    if (typed.is_dynamic()) return element::f32;
    require(typed == element::f32 || typed == element::f16 || typed == element::bf16, "{} is not f32, f16 or bf16.",
            typed);
  }
  return typed;
}

Any check_bytes(const Any& value) {
  static const std::map<std::string, double> units{{"", 1},         {"b", 1},       {"kb", 1e3},     {"mb", 1e6},
                                                   {"gb", 1e9},     {"tb", 1e12},   {"kib", 0x1p10}, {"mib", 0x1p20},
                                                   {"gib", 0x1p30}, {"tib", 0x1p40}};
  const std::string text = lower_case(trimmed(value.as<std::string>()));
  const size_t length = text.find_last_of("0123456789") + 1;
  const auto unit = units.find(std::string(trimmed(std::string_view(text).substr(length))));
  const double bytes =
      length == 0 || unit == units.end() ? -1 : Any(text.substr(0, length)).as<double>() * unit->second;
  require(bytes >= 0 && bytes < 0x1p62, "'{:.80}' is not a number of bytes, such as 1000000, 512MiB or 4GB.", text);
  return static_cast<uint64_t>(std::ceil(bytes));
}

template <typename T>
Row setting(const Property<T>& property, const std::type_identity_t<T>& initial, std::string_view kind = {},
            std::string_view instead = {}) {
  return {property.name(), property.help(), check<T>, initial, kind, instead};
}

template <typename T>
Row fact(const ReadOnlyProperty<T>& property) {
  return {property.name(), property.help()};
}

const std::vector<Row>& rows() {
  static const std::vector<Row> table{
      setting(allow_shared_weights, false),
      setting(device::id, "0", "GPU"),
      setting(device::priorities, "", "AUTO"),
      setting(enable_profiling, false),
      setting(hint::execution_mode, hint::ExecutionMode::PERFORMANCE),
      setting(hint::num_requests, 0),
      setting(hint::performance_mode, hint::PerformanceMode::LATENCY),
      setting(inference_num_threads, 0, "CPU"),
      setting(log::level, log::Level::WARNING),
      setting(num_streams, streams::AUTO),
      setting(cache_dir, ""),
      setting(cache_mode, CacheMode::OPTIMIZE_SIZE, {}, "the cache holds no weights"),
      setting(enable_mmap, false, {}, "weights are read from their file as they are compiled"),
      {memory_limit.name(), memory_limit.help(), check_bytes, uint64_t{0}},
      setting(compilation_num_threads, 0),
      setting(hint::enable_cpu_pinning, false),
      setting(hint::enable_hyper_threading, true, "CPU"),
      setting(hint::scheduling_core_type, hint::SchedulingCoreType::ANY_CORE, "CPU"),
      setting(hint::allow_auto_batching, false, {}, "each request runs by itself"),
      setting(hint::inference_precision, element::f32),
      setting(hint::emulate_precision, false),
      setting(hint::keep_in_f32, ""),
      setting(hint::activations_scale_factor, 0),
      setting(hint::dynamic_quantization_group_size, 0, {}, "activations stay as the model has them"),
      setting(hint::model_priority, hint::Priority::MEDIUM, {}, "all models have the same priority"),
      setting(gpu::enable_loop_unrolling, false, "GPU", "loops run as loops"),
      setting(gpu::hint::host_task_priority, hint::Priority::MEDIUM, "GPU", "all threads have the same priority"),
      setting(gpu::hint::queue_priority, hint::Priority::MEDIUM, "GPU"),
      setting(gpu::hint::queue_throttle, hint::Priority::MEDIUM, "GPU"),
      setting(gpu::matrix_unit, "AUTO", "GPU"),
      setting(gpu::tuning, false, "GPU"),
      fact(supported_properties),
      fact(tannin::available_devices),
      fact(caching_properties),
      fact(range_for_streams),
      fact(range_for_async_infer_requests),
      fact(model_name),
      fact(loaded_from_cache),
      fact(execution_devices),
      fact(optimal_number_of_infer_requests),
      fact(weights_precision),
      fact(memory_statistics),
      fact(precision_kernels),
      fact(device::full_name),
      fact(device::architecture),
      fact(device::type),
      fact(device::capabilities),
      fact(device::uuid),
      fact(device::gops),
      fact(optimal_batch_size),
      fact(max_batch_size),
      fact(gpu::uarch_version),
      fact(gpu::memory_statistics),
      fact(gpu::device_total_mem_size),
      fact(gpu::execution_units_count),
      fact(gpu::device_max_alloc_mem_size),
      fact(gpu::platform),
      fact(gpu::driver_version),
      fact(gpu::stand_in_reason),
      fact(cpu::instruction_set),
      {affinity.name(), affinity.help()},
      {enforce_bf16.name(), enforce_bf16.help()},
  };
  return table;
}

const Row* find_row(std::string_view key) {
  const auto row = std::ranges::find(rows(), key, &Row::key);
  return row == rows().end() ? nullptr : &*row;
}

/// Keys that OpenVINO has dropped, but that programs still use.
std::pair<std::string, Any> modernized(const std::string& key, const Any& value) {
  if (key == "CPU_THREADS_NUM") return {inference_num_threads.name(), value};
  if (key == "CPU_THROUGHPUT_STREAMS" || key == "GPU_THROUGHPUT_STREAMS") return {num_streams.name(), value};
  if (key == "CPU_BIND_THREAD") return hint::enable_cpu_pinning(value == "YES");
  if (key == affinity) return hint::enable_cpu_pinning(value.as<Affinity>() == Affinity::CORE);
  if (key == enforce_bf16) return hint::inference_precision(value.as<bool>() ? element::bf16 : element::f32);
  // The text of a map, as in an exported model, has commas only between its entries.
  if (key == hint::keep_in_f32.name()) return {key, join(split(value.as<std::string>(), ','), " ")};
  return {key, value};
}

/// A CPU's settings with the old keys that can be read too.
AnyMap with_old_keys(AnyMap settings) {
  if (!settings.contains(inference_num_threads.name())) return settings;
  settings.insert({affinity(value_in(settings, hint::enable_cpu_pinning) ? Affinity::CORE : Affinity::NONE),
                   enforce_bf16(value_in(settings, hint::inference_precision) == element::bf16)});
  return settings;
}

/// The fewest insertions, deletions and changes of a character that turn one text into the other.
size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> costs(b.size() + 1);
  std::ranges::iota(costs, 0);
  for (const char c : a) {
    size_t diagonal = costs[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t best = std::min({costs[j] + 1, costs[j + 1] + 1, diagonal + (c == b[j] ? 0 : 1)});
      diagonal = std::exchange(costs[j + 1], best);
    }
  }
  return costs.back();
}

[[noreturn]] void refuse_key(const std::string& key, const AnyMap& known, std::string_view owner) {
  const std::string wanted = lower_case(key.substr(0, 80));
  const auto distance = [&](const auto& entry) { return edit_distance(wanted, lower_case(entry.first)); };
  const auto nearest = std::ranges::min_element(known, {}, distance);
  fail("{} has no property '{:.80}'. {}", owner, key,
       distance(*nearest) <= wanted.size() / 2 ? fmt::format("Did you mean {}?", nearest->first)
                                               : "SUPPORTED_PROPERTIES lists those that it has.");
}

constexpr std::string_view section_prefix = "DEVICE_PROPERTIES";

std::string section_key(std::string_view kind) { return fmt::format("{}_{}", section_prefix, kind); }

void add_section(AnyMap& checked, std::string_view device, const Any& entries) {
  const std::string kind = device_kind(device);
  const auto properties = entries.as<AnyMap>();
  for (const auto& entry : properties) {
    require(!entry.first.starts_with(section_prefix), "{} cannot lie inside each other.", section_prefix);
  }
  checked[section_key(kind)] = checked_settings(properties, kind);
}

}  // namespace

AnyMap checked_settings(const AnyMap& properties, std::string_view kind) {
  AnyMap checked;
  for (const auto& entry : properties) {
    if (entry.first == section_prefix) {
      for (const auto& [device, entries] : entry.second.as<AnyMap>()) add_section(checked, device, entries);
    } else if (entry.first.starts_with(section_key(""))) {
      add_section(checked, entry.first.substr(section_key("").size()), entry.second);
    } else if (entry.first == "CPU" || entry.first == "GPU" || entry.first.starts_with("GPU.")) {
      add_section(checked, entry.first, entry.second);
    } else {
      const auto place = [&] { return entry.first; };
      const auto modern = with_context(place, [&] { return modernized(entry.first, entry.second); });
      const Row* row = find_row(modern.first);
      if (row == nullptr || !row->serves(kind)) {
        refuse_key(entry.first, default_settings(kind), kind.empty() ? "Tannin" : kind);
      }
      require(row->check != nullptr, "{} is read-only, so it cannot be set. Read it with get_property.", entry.first);
      checked[modern.first] = with_context(place, [&] { return row->check(modern.second); });
    }
  }
  // To ask for AUTO streams is to ask for throughput.
  if (checked.contains(num_streams.name()) && value_in(checked, num_streams) == streams::AUTO) {
    checked.insert(hint::performance_mode(hint::PerformanceMode::THROUGHPUT));
  }
  return checked;
}

AnyMap default_settings(std::string_view kind) {
  AnyMap settings;
  for (const Row& row : rows()) {
    if (row.check != nullptr && row.serves(kind)) settings.emplace(row.key, row.initial);
  }
  return settings;
}

void apply_settings(AnyMap& settings, const AnyMap& checked, const std::string& kind) {
  for (auto& [key, value] : settings) {
    if (const auto given = checked.find(key); given != checked.end()) value = given->second;
  }
  if (const auto section = checked.find(section_key(kind)); section != checked.end()) {
    apply_settings(settings, section->second.as<AnyMap>(), kind);
  }
}

AnyMap portable_settings(AnyMap checked) {
  for (const char* key : {cache_dir.name(), memory_limit.name(), device::id.name(), gpu::matrix_unit.name()})
    checked.erase(key);
  std::erase_if(checked, [](const auto& entry) { return entry.first.starts_with(section_prefix); });
  return checked;
}

Settings take_settings(AnyMap& settings) {
  for (auto& [key, value] : settings) {
    const Row& row = *find_row(key);
    if (row.instead.empty() || value == row.initial) continue;
    warn(settings, fmt::format("{}={} has no effect: {}.", key, value.as<std::string>(), row.instead));
    value = row.initial;
  }
  const auto if_present = [&]<typename T>(const Property<T>& property) {
    return settings.contains(property.name()) ? value_in(settings, property)
                                              : find_row(property.name())->initial.template as<T>();
  };
  return {
      .throughput = value_in(settings, hint::performance_mode) != hint::PerformanceMode::LATENCY,
      .accuracy = value_in(settings, hint::execution_mode) == hint::ExecutionMode::ACCURACY,
      .profiling = value_in(settings, enable_profiling),
      .streams = std::max<int>(value_in(settings, num_streams), 0),
      .threads = if_present(inference_num_threads),
      .compile_threads = value_in(settings, compilation_num_threads),
      .pins_threads = value_in(settings, hint::enable_cpu_pinning),
      .shares_cores = if_present(hint::enable_hyper_threading),
      .uses_performance_cores = if_present(hint::scheduling_core_type) != hint::SchedulingCoreType::ECORE_ONLY,
      .uses_efficient_cores = if_present(hint::scheduling_core_type) != hint::SchedulingCoreType::PCORE_ONLY,
      .cache_folder = value_in(settings, cache_dir),
      .memory_limit = value_in(settings, memory_limit),
      .by_key = settings,
  };
}

void warn(const AnyMap& settings, const std::string& message) {
  if (value_in(settings, log::level) < log::Level::WARNING) return;
  static std::mutex mutex;
  static std::set<std::string> given;
  const std::scoped_lock lock(mutex);
  if (given.insert(message).second) std::fprintf(stderr, "Tannin: %s\n", message.c_str());
}

Any find_property(const std::string& key, const AnyMap& facts, const AnyMap& settings, std::string_view owner) {
  std::vector<PropertyName> names{{supported_properties.name(), PropertyMutability::RO}};
  for (const auto& entry : facts) names.emplace_back(entry.first, PropertyMutability::RO);
  AnyMap all = with_old_keys(settings);
  for (const auto& entry : all) names.emplace_back(entry.first, PropertyMutability::RW);
  all.insert(facts.begin(), facts.end());
  all.emplace(supported_properties.name(), std::move(names));
  if (!all.contains(key)) refuse_key(key, all, owner);
  return all[key];
}

}  // namespace tannin::runtime

namespace tannin {

streams::Num::Num(const std::string& text) : num(AUTO) {
  const std::string word = lower_case(trimmed(text));
  if (word == "auto" || word.ends_with("_throughput_auto") || word == "-1") return;
  num = runtime::check<int>(text).as<int>();
}

std::pair<std::string, Any> device::properties(const std::string& device, const AnyMap& entries) {
  return {runtime::section_key(device), entries};
}

std::string property_help(const std::string& key) {
  const runtime::Row* row = runtime::find_row(key);
  return row == nullptr ? "" : row->help;
}

}  // namespace tannin
