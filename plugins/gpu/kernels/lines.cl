// Teams of work-items that work along the lines of a tensor; see Lines in parameters.cl.

/// A work-item's part. It visits the positions first, first + step, ... before last.
typedef struct {
  int outer;
  int slice;
  /// The first of its lines along the inner axis, and how many it has. None, if the group is larger than its work.
  int inner;
  int count;
  int first;
  int last;
  int step;
  /// Whether it is the one in its team to store the result.
  bool leads;
} Part;

INLINE bool runs_along(const Lines* lines) { return lines->inner == 1; }

INLINE Part own_part(const Lines* lines) {
  const int item = get_local_id(0);
  const int member = (item >> lines->side_bits) & ((1 << lines->team_bits) - 1);
  const int team_shift = lines->side_bits + lines->team_bits;
  const int width = runs_along(lines) ? 4 : 1;
  int index = group_index(usual_group);
  Part part;
  part.inner = 4 * ((peel(&index, lines->side_groups) << lines->side_bits) + (item & ((1 << lines->side_bits) - 1)));
  part.outer = index * (usual_group >> team_shift) + (item >> team_shift);
  part.slice = peel(&part.outer, lines->slices);
  part.count = part.outer < lines->outer ? clamp(lines->inner - part.inner, 0, 4) : 0;
  part.first = part.slice * lines->slice_length + width * member;
  part.last = part.count > 0 ? min(part.slice * lines->slice_length + lines->slice_length, lines->middle) : 0;
  part.step = width << lines->team_bits;
  part.leads = member == 0 && part.count > 0;
  return part;
}

#define FOR_POSITIONS(position, part) for (int position = (part).first; position < (part).last; position += (part).step)

/// The quad at a position: its first element in a dense tensor, and how many lanes it has.
INLINE int index_at(const Lines* lines, const Part* part, int position) {
  return (part->outer * lines->middle + position) * lines->inner + part->inner;
}
INLINE int lanes_at(const Lines* lines, const Part* part, int position) {
  return runs_along(lines) ? min(part->last - position, 4) : part->count;
}

/// The first `count` lanes of a quad, and `filler` in the others.
#define PADDED(Type4, quad, count, filler)                                                \
  (Type4)((quad).x, (count) > 1 ? (quad).y : (filler), (count) > 2 ? (quad).z : (filler), \
          (count) > 3 ? (quad).w : (filler))

// Defines `name`, which combines a value from each member of a team, always in the same order, and gives every member
// the result. The whole work-group must call it.
#define TEAM_COMBINATION(name, Type4, COMBINE)                              \
  INLINE Type4 name(const Lines* lines, local Type4* shared, Type4 value) { \
    const int item = get_local_id(0);                                       \
    const int members = ((1 << lines->team_bits) - 1) << lines->side_bits;  \
    if (runs_along(lines)) {                                                \
      value = COMBINE(value, value.zwxy);                                   \
      value = COMBINE(value.xxxx, value.yyyy);                              \
    }                                                                       \
    SYNCHRONIZE();                                                          \
    shared[item] = value;                                                   \
    SYNCHRONIZE();                                                          \
    for (int bit = lines->team_bits - 1; bit >= 0; --bit) {                 \
      const int distance = 1 << (bit + lines->side_bits);                   \
      if ((item & members) < distance) {                                    \
        const Type4 own = shared[item];                                     \
        const Type4 other = shared[item + distance];                        \
        shared[item] = COMBINE(own, other);                                 \
      }                                                                     \
      SYNCHRONIZE();                                                        \
    }                                                                       \
    return shared[item & ~members];                                         \
  }

#define SUM(x, y) ((x) + (y))
TEAM_COMBINATION(team_sum, float4, SUM)
