#include "tannin/layout.hpp"

#include <algorithm>
#include <ostream>

#include "system/error.hpp"
#include "system/text.hpp"

namespace tannin {
namespace {

constexpr std::string_view ellipsis = "...";

bool is_word_character(char c) { return (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_'; }

/// In upper case, and with the well-known axes as their letters.
std::string canonical_name(std::string_view name) {
  std::string upper = upper_case(name);
  if (upper == "BATCH") return "N";
  if (upper == "CHANNELS" || upper == "DEPTH" || upper == "HEIGHT" || upper == "WIDTH") upper.resize(1);
  return upper;
}

std::vector<std::string_view> pieces_of(std::string_view text) {
  if (text.starts_with('[') && text.ends_with(']')) return split(text.substr(1, text.size() - 2), ',');
  std::vector<std::string_view> pieces;
  for (; !text.empty(); text.remove_prefix(pieces.back().size())) {
    pieces.push_back(text.substr(0, text.starts_with(ellipsis) ? ellipsis.size() : 1));
  }
  return pieces;
}

}  // namespace

Layout::Layout(const std::string& text) {
  if (trimmed(text).empty()) return;
  require(text.size() <= 4096, "'{:.80}' is too long for a layout: the limit is 4096 characters.", text);
  names_.clear();
  for (const std::string_view piece : pieces_of(trimmed(text))) {
    std::string name = canonical_name(piece);
    require(name == "?" || name == ellipsis || (!name.empty() && std::ranges::all_of(name, is_word_character)),
            "'{:.80}' is not a layout such as NCHW, N...C or [N,C,?,?].", text);
    require(name == "?" || !has_name(name), "The layout '{:.80}' has {} twice.", text, name);
    names_.push_back(std::move(name));
  }
}

bool Layout::has_name(const std::string& name) const { return std::ranges::contains(names_, canonical_name(name)); }

int64_t Layout::get_index_by_name(const std::string& name) const {
  const auto found = std::ranges::find(names_, canonical_name(name));
  require(found != names_.end(), "The layout {} has no axis {}.", *this, name);
  return found - (std::ranges::find(names_, ellipsis) < found ? names_.end() : names_.begin());
}

std::vector<std::string> Layout::names_for_rank(size_t rank) const {
  std::vector<std::string> names = names_;
  if (const auto gap = std::ranges::find(names, ellipsis); gap != names.end()) {
    const auto after = names.erase(gap);
    names.insert(after, rank - std::min(rank, names.size()), "?");
  }
  require(names.size() == rank, "The layout {} does not fit a tensor of {} axes.", *this, rank);
  return names;
}

std::string Layout::to_string() const { return "[" + join(names_, ",") + "]"; }

std::ostream& operator<<(std::ostream& out, const Layout& layout) { return out << layout.to_string(); }

}  // namespace tannin
