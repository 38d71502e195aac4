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

KERNEL(attention_group)
attend(Attention p, MEMORY(q), MEMORY(k), PLACES(k_starts), MEMORY(v), PLACES(v_starts), MEMORY(mask),
       PLACES(mask_starts), OUTPUT_PARAMETERS) {
  local Stage stage;
  const int across = get_local_id(0) % ACROSS;
  const int down = get_local_id(0) / ACROSS;
  int batch = group_index();
  const int first_value = VALUES * peel(&batch, p.value_tiles);
  const int first_query = attention_queries * peel(&batch, p.query_tiles);
  const int head = peel(&batch, p.heads);
  const int key_head = quotient(head, p.heads_per_key_head);
  const int q_start = (batch * p.queries + first_query) * p.q_stride + head * p.depth;
  const int k_start = PLACE(k_starts, batch) + key_head * p.depth;
  const int v_start = PLACE(v_starts, batch) + key_head * p.value_depth + first_value;
  const int mask_start = PLACE(mask_starts, batch) + head * p.mask_head_stride;
  const int own_query = first_query + 4 * down;
  const int keys = p.causal ? min(p.keys, first_query + attention_queries) : p.keys;

  // The lanes of these two are the four queries. The maximum is finite, so that a masked score adds zero and not NaN.
  float4 largest = -FLT_MAX;
  float4 total = 0;
  float4 sums[4][VALUE_QUADS];
  UNROLL for (int i = 0; i < 4; ++i) { UNROLL for (int j = 0; j < VALUE_QUADS; ++j) sums[i][j] = 0; }

  for (int first_key = 0; first_key < keys; first_key += KEYS) {
    // A quad of keys for each query.
    float4 scores[4] = {0, 0, 0, 0};
    for (int depth = 0; depth < p.depth; depth += DEPTH) {
      SYNCHRONIZE();
      stage_transposed((local float*)stage.q, attention_queries, 4 * (DOWN + 1), AT(q), q_start + depth, p.q_stride,
                       p.queries - first_query, p.depth - depth);
      stage_transposed((local float*)stage.kv, KEYS, 4 * (ACROSS + 1), AT(k), k_start + first_key * p.k_stride + depth,
                       p.k_stride, keys - first_key, p.depth - depth);
      SYNCHRONIZE();
      _Pragma("unroll 8") for (int d = 0; d < DEPTH; ++d) {
        const float4 query = stage.q[d][down];
        const float4 key = stage.kv[d * (ACROSS + 1) + across];
        scores[0] += query.x * key;
        scores[1] += query.y * key;
        scores[2] += query.z * key;
        scores[3] += query.w * key;
      }
    }

    const int own_key = first_key + 4 * across;
    UNROLL for (int i = 0; i < 4; ++i) {
      const int query = min(own_query + i, p.queries - 1);
      const int count = (p.causal ? min(keys, query + 1) : keys) - own_key;
      float4 bias = 0;
      if (mask_buffer != 0 && count > 0) {
        const int index = mask_start + query * p.mask_query_stride + own_key * p.mask_key_stride;
        bias = widen_x(fetch4_x(AT(mask), index, p.mask_key_stride, count));
      }
      scores[i] =
          select(scores[i] * p.scale + bias, (float4)(-INFINITY), ((int4)(0, 1, 2, 3) >= count) | (bias == -INFINITY));
    }
    // From here on a quad of queries for each key.
    const float16 block = (float16)(scores[0], scores[1], scores[2], scores[3]);
    const float4 by_key[4] = {block.s048c, block.s159d, block.s26ae, block.s37bf};
    stage.partial[down][across] = fmax(fmax(by_key[0], by_key[1]), fmax(by_key[2], by_key[3]));
    SYNCHRONIZE();
    const float4 previous = largest;
    UNROLL for (int other = 0; other < ACROSS; ++other) largest = fmax(largest, stage.partial[down][other]);
    const float4 shrink = exp(previous - largest);
    total *= shrink;
    UNROLL for (int j = 0; j < 4; ++j) {
      const float4 weight = exp(by_key[j] - largest);
      total += weight;
      stage.weights[4 * across + j][down] = weight;
    }
    UNROLL for (int j = 0; j < VALUE_QUADS; ++j) {
      sums[0][j] *= shrink.x;
      sums[1][j] *= shrink.y;
      sums[2][j] *= shrink.z;
      sums[3][j] *= shrink.w;
    }

    for (int row = 0; row < min(KEYS, keys - first_key); row += VALUE_ROWS) {
      SYNCHRONIZE();
      UNROLL for (int first = 0; first < VALUE_ROWS * VALUES / 4; first += attention_group) {
        const int quad = first + get_local_id(0);
        const int key = first_key + row + quad / (VALUES / 4);
        const int column = 4 * (quad % (VALUES / 4));
        const int count = p.value_depth - first_value - column;
        stage.kv[quad] = key < keys ? load4_x(AT(v), v_start + key * p.v_stride + column, count) : (float4)0;
      }
      SYNCHRONIZE();
      _Pragma("unroll 8") for (int key = 0; key < VALUE_ROWS; ++key) {
        const float4 weight = stage.weights[row + key][down];
        UNROLL for (int j = 0; j < VALUE_QUADS; ++j) {
          const float4 value = stage.kv[key * (VALUES / 4) + j * ACROSS + across];
          sums[0][j] += weight.x * value;
          sums[1][j] += weight.y * value;
          sums[2][j] += weight.z * value;
          sums[3][j] += weight.w * value;
        }
      }
    }
  }

  SYNCHRONIZE();
  stage.partial[down][across] = total;
  SYNCHRONIZE();
  total = 0;
  UNROLL for (int other = 0; other < ACROSS; ++other) total += stage.partial[down][other];
  float4 scale = select(1 / total, (float4)0, total == 0);
  KEEP_ROLLED for (int query = own_query; query < min(own_query + 4, p.queries); ++query) {
    UNROLL for (int j = 0; j < VALUE_QUADS; ++j) {
      const int column = first_value + 4 * (j * ACROSS + across);
      if (column < p.value_depth) {
        STORE(batch * p.queries + query, head * p.value_depth + column, min(p.value_depth - column, 4),
              sums[0][j] * scale.x);
      }
      UNROLL for (int i = 1; i < 4; ++i) sums[i - 1][j] = sums[i][j];
    }
    scale = scale.yzwx;
  }
}
