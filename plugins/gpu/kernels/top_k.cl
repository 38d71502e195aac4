// The k largest or SMALLEST elements of each line, in order.

/// A number that orders the elements, best highest, and is never zero. NaN counts as larger than any number, and of
/// equal elements the first is better.
INLINE ulong4 rank_of(float4 value, int4 position) {
  const int4 bits = as_int4(value);
  const int4 size = min(bits & INT_MAX, (int4)(as_int(INFINITY) + 1));
  const int4 ordered = select(size, -size, (bits < 0) & !isnan(value));
  const uint4 high = as_uint4(SMALLEST ? -ordered : ordered) + 0x80000000U;
  return convert_ulong4(high) << 32 | convert_ulong4(~as_uint4(position));
}

/// Makes the element `from` of x, which has that position in its line, the element `to` of the results.
INLINE void take(int from, int position, int to, MEMORY(x), MEMORY(values), MEMORY(indices)) {
  store4_x(AT(values), to, 1, load4_x(AT(x), from, 1));
  if (indices_buffer != 0) store4_indices(AT(indices), to, 1, (indices_value)position);
}

TEAM_COMBINATION(team_best, ulong4, GREATER)

// For a small k: each pass over the line finds the best that is worse than the last.
KERNEL(usual_group) top_k(Lines lines, int k, MEMORY(x), MEMORY(values), MEMORY(indices)) {
  local ulong4 shared[usual_group];
  const Part part = own_part(&lines);
  const int4 along = runs_along(&lines) ? (int4)(0, 1, 2, 3) : (int4)0;
  ulong4 last = ULONG_MAX;
  for (int place = 0; place < k; ++place) {
    ulong4 best = 0;
    FOR_POSITIONS(position, part) {
      const int lanes = lanes_at(&lines, &part, position);
      ulong4 rank = rank_of(load4_x(AT(x), index_at(&lines, &part, position), lanes), position + along);
      rank = PADDED(ulong4, rank, lanes, 0UL);
      best = select(best, rank, (rank < last) & (rank > best));
    }
    last = team_best(&lines, shared, best);
    int4 position = as_int4(~convert_uint4(last));
    const int first = (part.outer * k + place) * lines.inner + part.inner;
    KEEP_ROLLED for (int lane = 0; lane < (part.leads ? part.count : 0); ++lane, position = position.yzwx) {
      take(index_at(&lines, &part, position.x) + lane, position.x, first + lane, PASS(x), PASS(values), PASS(indices));
    }
  }
}

// For a larger one the lines are sorted, between these two. A key has the position in its low half.

KERNEL(usual_group) make_keys(int count, Divisor middle, Divisor inner, MEMORY(x), MEMORY(keys)) {
  int outer = get_global_id(0);
  if (outer >= count) return;
  const float value = load_x(AT(x), outer);
  const int column = peel(&outer, inner);
  const int position = peel(&outer, middle);
  ((global ulong*)AT(keys))[(outer * inner.value + column) * middle.value + position] = ~rank_of(value, position).x;
}

KERNEL(usual_group)
take_sorted(int count, int middle, Divisor inner, Divisor k, MEMORY(keys), MEMORY(x), MEMORY(values), MEMORY(indices)) {
  int outer = get_global_id(0);
  if (outer >= count) return;
  const int column = peel(&outer, inner);
  const int place = peel(&outer, k);
  const int position = ((global const ulong*)AT(keys))[(outer * inner.value + column) * middle + place];
  take((outer * middle + position) * inner.value + column, position, get_global_id(0), PASS(x), PASS(values),
       PASS(indices));
}
