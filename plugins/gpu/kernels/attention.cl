// Attention that never stores its scores. A work-group takes a tile of queries of one head through all keys, a tile at
// a time, and keeps each query's running maximum with sums that are scaled to it. A work-item has four queries: their
// scores for four keys, and VALUE_QUADS quads of their results.

#define ACROSS 16
#define DOWN (attention_group / ACROSS)
#define KEYS (4 * ACROSS)
#define VALUES (4 * ACROSS * VALUE_QUADS)
// The depth of queries and keys, and the number of values, that are staged at a time.
#define DEPTH 32
#define VALUE_ROWS (DEPTH / VALUE_QUADS)

// Each has a spare quad in its rows, which spreads transposing writes over the banks.
typedef struct {
  float4 q[DEPTH][DOWN + 1];
  /// The keys as [DEPTH][ACROSS + 1], and later the values as [VALUE_ROWS][VALUES / 4].
  float4 kv[DEPTH * (ACROSS + 1)];
  float4 weights[KEYS][DOWN + 1];
  float4 partial[DOWN][ACROSS + 1];
} Stage;

/// Copies [rows][DEPTH] of a matrix into [DEPTH][pitch], with zeros past `row_count` and `depth_count`.
INLINE void stage_transposed(local float* stage, int rows, int pitch, global const char* matrix, int start, int stride,
                             int row_count, int depth_count) {
  UNROLL for (int first = 0; first < rows * DEPTH / 4; first += attention_group) {
    const int quad = first + get_local_id(0);
    const int row = quad / 2 % rows;
    const int depth = 4 * (quad % 2 + quad / (2 * rows) * 2);
    const float4 value =
        row < row_count ? load4_x(matrix, start + row * stride + depth, depth_count - depth) : (float4)0;
    stage[depth * pitch + row] = value.x;
    stage[(depth + 1) * pitch + row] = value.y;
    stage[(depth + 2) * pitch + row] = value.z;
    stage[(depth + 3) * pitch + row] = value.w;
  }
}

// A float16 is a block of four rows of quads. Unlike an array, it stays in registers with every compiler.
INLINE float16 along_rows(float4 x) { return (float16)(x.xxxx, x.yyyy, x.zzzz, x.wwww); }
INLINE float16 along_columns(float4 x) { return (float16)(x, x, x, x); }
INLINE float16 transposed(float16 block) { return block.s048c159d26ae37bf; }

KERNEL(attention_group) attend(ATTENTION_PARAMETERS, OUTPUT_PARAMETERS) {
  local Stage stage;
  local int flag;
  const Head head = own_head(attention_group, attention_queries, VALUES, ATTENTION_ARGUMENTS);
  const int across = get_local_id(0) % ACROSS;
  const int down = get_local_id(0) / ACROSS;
  const int own_query = head.first_query + 4 * down;
  const int keys = head.keys;
  bool met_specials = false;

  // The lanes of these two are the four queries. The maximum is finite, so that a masked score adds zero and not NaN.
  float4 largest = -FLT_MAX;
  float4 total = 0;
  // With two quads of results for each query, the second lies a row of work-items further on.
  float16 sums = 0;
  float16 further_sums = 0;

  for (int first_key = 0; first_key < keys; first_key += KEYS) {
    float16 scores = 0;
    for (int depth = 0; depth < p.depth; depth += DEPTH) {
      SYNCHRONIZE();
      stage_transposed((local float*)stage.q, attention_queries, 4 * (DOWN + 1), head.q, depth, p.q_stride,
                       p.queries - head.first_query, p.depth - depth);
      stage_transposed((local float*)stage.kv, KEYS, 4 * (ACROSS + 1), head.k, first_key * p.k_stride + depth,
                       p.k_stride, keys - first_key, p.depth - depth);
      SYNCHRONIZE();
      _Pragma("unroll 8") for (int d = 0; d < DEPTH; ++d) {
        scores += along_rows(stage.q[d][down]) * along_columns(stage.kv[d * (ACROSS + 1) + across]);
      }
    }

    // From here on a row is a key, and a column a query.
#define BIAS(i, j) bias_of(&p, &head, own_query + i, first_key + 4 * across, j)
#define BIASES(i) BIAS(i, 0), BIAS(i, 1), BIAS(i, 2), BIAS(i, 3)
    const float16 biases = (float16)(BIASES(0), BIASES(1), BIASES(2), BIASES(3));
    scores = transposed(MASKED(scores, p.scale, biases));
    stage.partial[down][across] = fmax(fmax(scores.s0123, scores.s4567), fmax(scores.s89ab, scores.scdef));
    SYNCHRONIZE();
    const float4 previous = largest;
    UNROLL for (int other = 0; other < ACROSS; ++other) largest = fmax(largest, stage.partial[down][other]);
    const float4 shrink = exp(previous - largest);
    const float16 weights = exp(scores - along_columns(largest));
    total = total * shrink + (weights.s0123 + weights.s4567) + (weights.s89ab + weights.scdef);
    stage.weights[4 * across][down] = weights.s0123;
    stage.weights[4 * across + 1][down] = weights.s4567;
    stage.weights[4 * across + 2][down] = weights.s89ab;
    stage.weights[4 * across + 3][down] = weights.scdef;
    sums *= along_rows(shrink);
    further_sums *= along_rows(shrink);

    for (int row = 0; row < min(KEYS, keys - first_key); row += VALUE_ROWS) {
      SYNCHRONIZE();
      UNROLL for (int first = 0; first < VALUE_ROWS * VALUES / 4; first += attention_group) {
        const int quad = first + get_local_id(0);
        const int key = first_key + row + quad / (VALUES / 4);
        const int column = 4 * (quad % (VALUES / 4));
        const int count = p.value_depth - head.first_value - column;
        const float4 value = key < keys ? load4_x(head.v, key * p.v_stride + column, count) : (float4)0;
        met_specials |= !all(isfinite(value));
        stage.kv[quad] = select((float4)0, value, isfinite(value));
      }
      SYNCHRONIZE();
      _Pragma("unroll 8") for (int key = 0; key < VALUE_ROWS; ++key) {
        const float16 weight = along_rows(stage.weights[row + key][down]);
        local const float4* values = &stage.kv[key * (VALUES / 4) + across];
        sums += weight * along_columns(values[0]);
        if (VALUE_QUADS > 1) further_sums += weight * along_columns(values[ACROSS]);
      }
    }
  }

  met_specials = any_in_group(met_specials, &flag);
  stage.partial[down][across] = total;
  SYNCHRONIZE();
  total = 0;
  UNROLL for (int other = 0; other < ACROSS; ++other) total += stage.partial[down][other];
  const float16 scale = along_rows(select(1 / total, (float4)0, total == 0));
  KEEP_ROLLED for (int quad = 0; quad < VALUE_QUADS; ++quad, sums = further_sums) {
    sums *= scale;
    KEEP_ROLLED for (int query = own_query; query < own_query + 4; ++query) {
      store_results(&p, &head, query, 4 * (quad * ACROSS + across), sums.s0123, met_specials, OUTPUT_ARGUMENTS);
      sums = sums.s456789abcdef0123;
    }
  }
}
