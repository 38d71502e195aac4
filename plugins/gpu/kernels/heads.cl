// What the two attention kernels share: a work-group's part, the mask, and the results.

#define ATTENTION_PARAMETERS \
  Attention p, MEMORY(q), MEMORY(k), PLACES(k_starts), MEMORY(v), PLACES(v_starts), MEMORY(mask), PLACES(mask_starts)
#define ATTENTION_ARGUMENTS \
  p, PASS(q), PASS(k), PASS_PLACES(k_starts), PASS(v), PASS_PLACES(v_starts), PASS(mask), PASS_PLACES(mask_starts)

/// A tile of the queries of one head, and of the columns of its values.
typedef struct {
  /// At the tile's first query, at key 0, and at the tile's first column of value 0.
  global const char* q;
  global const char* k;
  global const char* v;
  /// Only with HAS_MASK.
  global const char* mask;
  int first_query;
  int first_value;
  /// No query of the tile sees a key from here on.
  int keys;
  /// Where the head's results start in the output.
  int first_row;
  int first_column;
} Head;

INLINE Head own_head(int group_size, int queries, int values, ATTENTION_PARAMETERS) {
  int batch = group_index(group_size);
  const int first_value = values * peel(&batch, p.value_tiles);
  const int first_query = queries * peel(&batch, p.query_tiles);
  const int head = peel(&batch, p.heads);
  const int key_head = quotient(head, p.heads_per_key_head);
  const int mask_start = PLACE(mask_starts, batch) + head * p.mask_head_stride;
  return (Head){.q = element_of_x(AT(q), (batch * p.queries + first_query) * p.q_stride + head * p.depth),
                .k = element_of_x(AT(k), PLACE(k_starts, batch) + key_head * p.depth),
                .v = element_of_x(AT(v), PLACE(v_starts, batch) + key_head * p.value_depth + first_value),
                .mask = HAS_MASK ? element_of_mask(AT(mask), mask_start) : 0,
                .first_query = first_query,
                .first_value = first_value,
                .keys = p.causal ? min(p.keys, first_query + queries) : p.keys,
                .first_row = batch * p.queries,
                .first_column = head * p.value_depth};
}

/// What is added to the score of key `first` + `further`: minus infinity if the query does not see it. Calls with the
/// same `first` share most of their work.
INLINE float bias_of(const Attention* p, const Head* head, int query, int first, int further) {
  query = min(query, p->queries - 1);
  if (further >= (p->causal ? min(p->keys, query + 1) : p->keys) - first) return -INFINITY;
  if (!HAS_MASK) return 0;
  const int step = MASK_FOLLOWS_KEYS ? 1 : p->mask_key_stride;
  return load_mask(element_of_mask(head->mask, query * p->mask_query_stride + first * step), further * step);
}

/// For vectors. A key that is not seen may hold anything.
#define MASKED(products, scale, biases) select((products) * (scale) + (biases), biases, (biases) == -INFINITY)

/// A weight of zero would not hide a NaN or an infinity among the values. So kernels multiply zeros in their place, and
/// if they `met_specials`, those that the query sees are added here. `column` counts from the tile's first.
INLINE void store_results(const Attention* p, const Head* head, int query, int column, float4 results,
                          bool met_specials, OUTPUT_PARAMETERS) {
  const int count = min(p->value_depth - head->first_value - column, 4);
  if (query >= p->queries || count <= 0) return;
  KEEP_ROLLED for (int key = 0; key < (met_specials ? head->keys : 0); ++key) {
    const float4 value = load4_x(head->v, key * p->v_stride + column, count);
    if (!all(isfinite(value)) && bias_of(p, head, query, key, 0) != -INFINITY) {
      results += select(value, (float4)0, isfinite(value));
    }
  }
  STORE(head->first_row + query, head->first_column + head->first_value + column, count, results);
}

/// Whether any work-item of the group has `own` set. All must call it.
INLINE bool any_in_group(bool own, local int* flag) {
  if (get_local_id(0) == 0) *flag = 0;
  SYNCHRONIZE();
  if (own) atomic_or(flag, 1);
  SYNCHRONIZE();
  return *flag != 0;
}
