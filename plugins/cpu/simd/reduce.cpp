// Folds along rows and down columns, and the last pass of a norm.

#include "plugins/cpu/simd/sink.hpp"

namespace tannin::cpu::simd {
namespace {

// Independent sums, which hide the latency of an addition.
constexpr int run = 4;
// A long fold is split in halves down to this many terms for each sum, so that its error grows with the logarithm.
constexpr int64_t most_terms = 256;

template <Fold How>
struct Folder {
  static HWY_INLINE Vector identity() {
    return all(How == Fold::product ? 1 : How == Fold::min ? infinity : How == Fold::max ? -infinity : 0);
  }
  static HWY_INLINE Vector term(Vector x, Vector centre) {
    return How == Fold::squares ? (x - centre) * (x - centre) : How == Fold::magnitudes ? hn::Abs(x) : x;
  }
  static HWY_INLINE Vector join(Vector x, Vector y) {
    return How == Fold::product ? x * y : How == Fold::min ? minimum(x, y) : How == Fold::max ? maximum(x, y) : x + y;
  }

  static Vector along(const float* x, int64_t count, Vector centre) {
    if (count > most_terms * run * width) {
      const int64_t half = count / (2 * width) * width;
      return join(along(x, half, centre), along(x + half, count - half, centre));
    }
    Vector sums[run] = {identity(), identity(), identity(), identity()};
    int64_t i = 0;
    for (; i + run * width <= count; i += run * width) {
      TANNIN_UNROLL
      for (int v = 0; v < run; ++v) sums[v] = join(sums[v], term(load(x + i + v * width), centre));
    }
    for (; i < count; i += width) {
      const Part part(count - i);
      sums[0] = join(sums[0], or_else(term(load(x + i, part), centre), part, identity()));
    }
    return join(join(sums[0], sums[1]), join(sums[2], sums[3]));
  }

  template <typename T>
  static Vector down(const T* x, int64_t stride, int64_t rows, Part part, Vector centre) {
    if (rows > most_terms * run) {
      const int64_t half = rows / 2;
      return join(down(x, stride, half, part, centre), down(x + half * stride, stride, rows - half, part, centre));
    }
    Vector sums[run] = {identity(), identity(), identity(), identity()};
    int64_t row = 0;
    for (; row + run <= rows; row += run) {
      TANNIN_UNROLL
      for (int r = 0; r < run; ++r) {
        fetch_after(x + (row + r) * stride);
        sums[r] = join(sums[r], term(load(x + (row + r) * stride, part), centre));
      }
    }
    for (; row < rows; ++row) sums[0] = join(sums[0], term(load(x + row * stride, part), centre));
    return join(join(sums[0], sums[1]), join(sums[2], sums[3]));
  }

  // Each round joins neighbouring lanes.
  static HWY_INLINE float across(Vector x) {
    TANNIN_UNROLL
    for (int left = width; left > 1; left /= 2) x = join(hn::ConcatEven(floats, x, x), hn::ConcatOdd(floats, x, x));
    return hn::GetLane(x);
  }
};

template <typename Body>
auto with_folder(Fold fold, const Body& body) {
  switch (fold) {
    case Fold::sum: return body(Folder<Fold::sum>());
    case Fold::product: return body(Folder<Fold::product>());
    case Fold::min: return body(Folder<Fold::min>());
    case Fold::max: return body(Folder<Fold::max>());
    case Fold::magnitudes: return body(Folder<Fold::magnitudes>());
    default: return body(Folder<Fold::squares>());
  }
}

template <typename T, bool IsBroadcast>
HWY_FLATTEN void standardize_rows(const T* x, int64_t stride, int64_t rows, int64_t columns, Matrix centres,
                                  Matrix factors, const Sink& sink) {
  write_rows(sink, rows, columns, [&](int64_t row, int64_t column, auto part) {
    const auto of = [&](const Matrix& y) {
      return IsBroadcast ? all(y.data[row * y.stride]) : load(y.data + column, part);
    };
    fetch_after(x + row * stride + column);
    return (load(x + row * stride + column, part) - of(centres)) * of(factors);
  });
}

}  // namespace

float fold_row(Fold fold, const float* x, int64_t count, float centre) {
  return with_folder(fold, [&](auto folder) { return folder.across(folder.along(x, count, all(centre))); });
}

void fold_columns(Fold fold, Rows x, int64_t rows, int64_t columns, float* result, const float* centres) {
  with_folder(fold, [&](auto folder) {
    for (int64_t column = 0; column < columns; column += width) {
      const Part part(columns - column);
      const Vector centre = centres != nullptr ? load(centres + column, part) : zero();
      with_type(x.type, [&]<typename T>(T) {
        store(folder.down(static_cast<const T*>(x.data) + column, x.stride, rows, part, centre), result + column, part);
      });
    }
  });
}

HWY_FLATTEN void dot_rows(Matrix x, int64_t rows, int64_t columns, const float* y, float* result) {
  for (int64_t first = 0; first < rows; first += width) {
    const Part taken(rows - first);
    Vector sums[width][1];
    for_tile(sums, [](Vector& sum, int, int) { sum = zero(); });
    for_parts(columns, [&](int64_t column, auto part) {
      const Vector factors = load(y + column, part);
      const float* row = x.data + first * x.stride + column;
      for_tile(sums, [&](Vector& sum, int r, int) {
        sum = hn::MulAdd(load(row, part), factors, sum);
        row += r + 1 < taken.count ? x.stride : 0;
      });
    });
    // Each round adds neighbouring lanes, and packs two rows into one vector.
    TANNIN_UNROLL
    for (int left = width / 2; left > 0; left /= 2) {
      TANNIN_UNROLL
      for (int r = 0; r < left; ++r) {
        const Vector low = sums[2 * r][0];
        const Vector high = sums[2 * r + 1][0];
        sums[r][0] = hn::ConcatEven(floats, high, low) + hn::ConcatOdd(floats, high, low);
      }
    }
    store(sums[0][0], result + first, taken);
  }
}

void standardize(Rows x, int64_t rows, int64_t columns, Matrix centres, Matrix factors, const Sink& sink) {
  with_type(x.type, [&]<typename T>(T) {
    const auto run = centres.is_broadcast ? standardize_rows<T, true> : standardize_rows<T, false>;
    run(static_cast<const T*>(x.data), x.stride, rows, columns, centres, factors, sink);
  });
}

}  // namespace tannin::cpu::simd
