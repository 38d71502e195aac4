// Attention on a matrix unit; see attention.cl for the method and slabs.cl for the unit. A warp takes a fragment of
// queries through tiles of KEYS keys. Its scores stay in registers, where they become the factor for the values. No
// head is deeper than DEPTH. The values are on their way while the scores are made, and the next keys while those are
// used.

#define GROUP (matrix_attention_queries / FRAGMENT_ROWS * LANES)
#define RUNS (DEPTH / 8)
#define PITCH (DEPTH + 8)

#define FOR_KEYS(j, statement) REPEAT(j, KEYS / 16, statement)
#define FOR_VALUES(j, statement) REPEAT(j, DEPTH / 16, statement)

/// Each work-item's share of a slab of `rows` rows.
#define FOR_RUNS(row, run, rows)                                                                             \
  for (uint run = (uint)get_local_id(0) % RUNS, row = (uint)get_local_id(0) / RUNS, done = 0; done < (rows); \
       done += GROUP / RUNS, row += GROUP / RUNS)

/// Copies rows from `first` on, with zeros past `rows` and `columns`.
INLINE void stage(local uint4* slab, int slab_rows, global const char* matrix, int stride, int first, int rows,
                  int columns) {
  if (columns % 8 == 0 && has_aligned_runs(matrix, stride)) {
    UNROLL FOR_RUNS(row, run, slab_rows) {
      const bool exists = first + (int)row < rows && 8 * run < columns;
      copy_run(slab + run_index(row, run, RUNS), matrix, (first + row) * stride + 8 * run, exists);
    }
  } else {
    KEEP_ROLLED FOR_RUNS(row, run, slab_rows) {
      const int index = (first + row) * stride + 8 * run;
      const int count = first + (int)row < rows ? columns - 8 * (int)run : 0;
      slab[run_index(row, run, RUNS)] =
          (uint4)(fetch4_x(matrix, index, 1, count), fetch4_x(matrix, index + 4, 1, count - 4));
    }
  }
  commit_copies();
}

/// Zeroes the NaNs and infinities in the runs that this work-item staged. Returns whether there were any.
INLINE bool clear_specials(local uint4* slab) {
  const uint exponents = IS_BF16 ? 0x7f807f80 : 0x7c007c00;
  bool has_any = false;
  UNROLL FOR_RUNS(row, run, KEYS) {
    local uint4* place = slab + run_index(row, run, RUNS);
    // Adding one to an exponent of all ones carries into the sign.
    const uint4 signs = ((*place & exponents) + (0x80008000 - exponents)) & 0x80008000;
    if ((signs.x | signs.y | signs.z | signs.w) != 0) {
      *place &= ~((signs >> 15) * 0xffff);
      has_any = true;
    }
  }
  return has_any;
}

INLINE Sums masked_fragment(Sums products, const Attention* p, const Head* head, int first_query, int first_key) {
#define MASK_PAIR(i, pair)                                                                                    \
  products.pair =                                                                                             \
      (float2)(masked(products.pair.x, p, head, first_query + row_of_pair(i), first_key + column_of_pair(i)), \
               masked(products.pair.y, p, head, first_query + row_of_pair(i), first_key + column_of_pair(i) + 1));
  EACH_PAIR(MASK_PAIR)
  return products;
}

MATRIX_KERNEL(GROUP) attend(ATTENTION_PARAMETERS, OUTPUT_PARAMETERS) {
  local union {
    struct {
      uint4 q[matrix_attention_queries * RUNS];
      uint4 k[KEYS * RUNS];
      uint4 v[KEYS * RUNS];
    } slabs;
    float4 results[matrix_attention_queries][PITCH / 4];
  } memory;
  local uint4 exchange[EMULATED ? GROUP : 1];
  local int flag;
  const Head head = own_head(GROUP, matrix_attention_queries, DEPTH, ATTENTION_ARGUMENTS);
  const int warp_row = own_warp() * FRAGMENT_ROWS;

  PerRow largest = -FLT_MAX;
  PerRow total = 0;
  Sums sums[DEPTH / 16];
  FOR_VALUES(j, sums[j] = 0);
  bool met_specials = false;

  stage(memory.slabs.q, matrix_attention_queries, head.q, p.q_stride, 0, p.queries - head.first_query, p.depth);
  stage(memory.slabs.k, KEYS, head.k, p.k_stride, 0, head.keys, p.depth);
  KEEP_ROLLED for (int first_key = 0; first_key < head.keys; first_key += KEYS) {
    AWAIT_COPIES(0);
    SYNCHRONIZE();
    stage(memory.slabs.v, KEYS, head.v, p.v_stride, first_key, head.keys, p.value_depth);
    Sums scores[KEYS / 16];
    FOR_KEYS(j, scores[j] = 0);
    ALONG_SLAB for (int run = 0; run < RUNS; run += 2) {
      const FactorA queries = load_a_factor((Place){memory.slabs.q, RUNS, warp_row, run});
      FOR_KEYS(j, scores[j] = multiply_add(scores[j], queries,
                                           load_transposed_factor((Place){memory.slabs.k, RUNS, 16 * j, run})));
    }
    AWAIT_COPIES(0);
    met_specials |= clear_specials(memory.slabs.v);
    SYNCHRONIZE();
    if (first_key + KEYS < head.keys)
      stage(memory.slabs.k, KEYS, head.k, p.k_stride, first_key + KEYS, head.keys, p.depth);

    if (head.mask == 0 && first_key + KEYS <= (p.causal ? min(p.keys, head.first_query) : p.keys)) {
      FOR_KEYS(j, scores[j] *= p.scale);
    } else {
      FOR_KEYS(j, scores[j] = masked_fragment(scores[j], &p, &head, head.first_query + warp_row, first_key + 16 * j));
    }
    const PerRow previous = largest;
    FOR_KEYS(j, largest = fmax(largest, lane_max(scores[j])));
    largest = row_max(largest, exchange);
    // The weights are rounded to 16 bits, which the hardware's own exponential far exceeds.
    const PerRow shrink = native_exp(previous - largest);
    total *= shrink;
    FOR_VALUES(j, sums[j] *= spread(shrink));
    FOR_KEYS(i, {
      const Sums weights = native_exp(scores[i] - spread(largest));
      const FactorA factor = as_factor(weights, exchange);
      total += lane_sum(weights);
      FOR_VALUES(j,
                 sums[j] = multiply_add(sums[j], factor, load_b_factor((Place){memory.slabs.v, RUNS, 16 * i, 2 * j})));
    });
  }

  AWAIT_COPIES(0);
  total = row_sum(total, exchange);
  const Sums scale = spread(select(1 / total, (PerRow)0, total == 0));
  met_specials = any_in_group(met_specials, &flag);
  FOR_VALUES(j, spill(sums[j] * scale, (local float*)memory.results[warp_row] + 16 * j, PITCH));
  SYNCHRONIZE();
  KEEP_ROLLED for (uint quad = get_local_id(0); quad < matrix_attention_queries * DEPTH / 4; quad += GROUP) {
    const int row = quad / (DEPTH / 4), across = quad % (DEPTH / 4);
    store_results(&p, &head, head.first_query + row, 4 * across, memory.results[row][across], met_specials,
                  OUTPUT_ARGUMENTS);
  }
}
