// Attention on a matrix unit; see attention.cl for the method and slabs.cl for the unit. A warp takes a fragment of
// queries through tiles of KEYS keys. Its scores stay in registers, where they become the factor for the values. No
// head is deeper than DEPTH. Tiles of keys and of values take turns in a ring of RING slabs, so that the next
// are on their way while one is multiplied. With HEADS_ARE_RUNS, all heads are whole and aligned runs.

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
  if (HEADS_ARE_RUNS || (columns % 8 == 0 && has_aligned_runs(matrix, stride))) {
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
}

/// Asks for the keys of tile `turn` / 2, or on an odd turn for its values, as one batch of copies.
INLINE void stage_turn(local uint4* slab, const Attention* p, const Head* head, int turn) {
  const bool is_odd = turn % 2 != 0;
  if (turn / 2 * KEYS < head->keys) {
    stage(slab, KEYS, is_odd ? head->v : head->k, is_odd ? p->v_stride : p->k_stride, turn / 2 * KEYS, head->keys,
          is_odd ? p->value_depth : p->depth);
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

INLINE Sums biases_of(const Attention* p, const Head* head, int first_query, int first_key) {
  Sums biases;
#define BIAS_PAIR(i, pair)                                                                             \
  biases.pair = (float2)(bias_of(p, head, first_query + row_of_pair(i), first_key, column_of_pair(i)), \
                         bias_of(p, head, first_query + row_of_pair(i), first_key, column_of_pair(i) + 1));
  EACH_PAIR(BIAS_PAIR)
  return biases;
}

MATRIX_KERNEL(GROUP) attend(ATTENTION_PARAMETERS, OUTPUT_PARAMETERS) {
  local union {
    struct {
      uint4 q[matrix_attention_queries * RUNS];
      uint4 ring[RING][KEYS * RUNS];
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
  UNROLL for (int turn = 0; turn < RING - 1; ++turn) stage_turn(memory.slabs.ring[turn], &p, &head, turn);
  // An emulation needs all warps to take part.
  const bool has_queries = EMULATED || head.first_query + warp_row < p.queries;
  KEEP_ROLLED for (uint tile = 0; tile * KEYS < head.keys; ++tile) {
    const int first_key = tile * KEYS;
    local uint4* keys = memory.slabs.ring[2 * tile % RING];
    local uint4* values = memory.slabs.ring[(2 * tile + 1) % RING];
    Sums biases[KEYS / 16];
#define FIND_BIASES FOR_KEYS(j, biases[j] = biases_of(&p, &head, head.first_query + warp_row, first_key + 16 * j))
    if (HAS_MASK) FIND_BIASES;

    AWAIT_COPIES(RING - 2);
    SYNCHRONIZE();
    stage_turn(memory.slabs.ring[(2 * tile + RING - 1) % RING], &p, &head, 2 * tile + RING - 1);
    Sums scores[KEYS / 16];
    FOR_KEYS(j, scores[j] = 0);
    if (has_queries) {
      ALONG_SLAB for (int run = 0; run < RUNS; run += 2) {
        const FactorA queries = load_a_factor((Place){memory.slabs.q, RUNS, warp_row, run});
        FOR_KEYS(
            j, scores[j] = multiply_add(scores[j], queries, load_transposed_factor((Place){keys, RUNS, 16 * j, run})));
      }
    }

    AWAIT_COPIES(RING - 2);
    met_specials |= clear_specials(values);
    SYNCHRONIZE();
    stage_turn(keys, &p, &head, 2 * tile + RING);
    if (!has_queries) continue;
    if (!HAS_MASK && first_key + KEYS <= (p.causal ? min(p.keys, head.first_query) : p.keys)) {
      FOR_KEYS(j, scores[j] *= p.scale);
    } else {
      if (!HAS_MASK) FIND_BIASES;
      FOR_KEYS(j, scores[j] = MASKED(scores[j], p.scale, biases[j]));
    }
    const PerRow previous = largest;
    FOR_KEYS(j, largest = fmax(largest, lane_max(scores[j])));
    largest = row_max(largest, exchange);
    const PerRow shrink = native_exp(previous - largest);
    total *= shrink;
    FOR_VALUES(j, sums[j] *= spread(shrink));
    FOR_KEYS(i, {
      const Sums weights = rough_exp(scores[i] - spread(largest));
      const FactorA factor = as_factor(weights, exchange);
      total += lane_sum(weights);
      FOR_VALUES(j, sums[j] = multiply_add(sums[j], factor, load_b_factor((Place){values, RUNS, 16 * i, 2 * j})));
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
