#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace tannin {

/// What each axis means: "NCHW" or "[N,C,H,W]". '?' is an axis with no name, and "..." any number of them.
class Layout {
 public:
  /// Says nothing of any axis.
  Layout() = default;
  Layout(const std::string& text);
  Layout(const char* text) : Layout(std::string(text)) {}

  bool empty() const { return *this == Layout(); }
  bool has_name(const std::string& name) const;
  /// Negative for an axis that comes after "...". Throws if there is no such name.
  int64_t get_index_by_name(const std::string& name) const;
  /// The name of each axis of a tensor of that rank, with "?" for none. Throws if the rank does not fit.
  std::vector<std::string> names_for_rank(size_t rank) const;
  std::string to_string() const;

  friend bool operator==(const Layout& a, const Layout& b) { return a.names_ == b.names_; }
  friend bool operator!=(const Layout& a, const Layout& b) { return !(a == b); }

 private:
  std::vector<std::string> names_{"..."};
};

std::ostream& operator<<(std::ostream& out, const Layout& layout);

namespace layout {

inline bool has_batch(const Layout& layout) { return layout.has_name("N"); }
inline bool has_channels(const Layout& layout) { return layout.has_name("C"); }
inline bool has_depth(const Layout& layout) { return layout.has_name("D"); }
inline bool has_height(const Layout& layout) { return layout.has_name("H"); }
inline bool has_width(const Layout& layout) { return layout.has_name("W"); }
inline int64_t batch_idx(const Layout& layout) { return layout.get_index_by_name("N"); }
inline int64_t channels_idx(const Layout& layout) { return layout.get_index_by_name("C"); }
inline int64_t depth_idx(const Layout& layout) { return layout.get_index_by_name("D"); }
inline int64_t height_idx(const Layout& layout) { return layout.get_index_by_name("H"); }
inline int64_t width_idx(const Layout& layout) { return layout.get_index_by_name("W"); }

}  // namespace layout
}  // namespace tannin
