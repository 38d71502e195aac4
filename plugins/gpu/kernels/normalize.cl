// Normalize; see ir::Normalization. Variances are summed from deviations, never from raw squares, which would cancel.

INLINE float4 inverse_deviation(float4 variance, Norm norm) {
  return 1 / (norm.eps_inside_sqrt ? sqrt(variance + norm.eps) : sqrt(variance) + norm.eps);
}

#if WITHIN_ROWS

// A line is one group of one row. It is read from memory once, and then from the cache.
KERNEL(usual_group) normalize_rows(Lines lines, Norm norm, MEMORY(x), int x_stride, OUTPUT_PARAMETERS) {
  local float4 shared[usual_group];
  const Part part = own_part(&lines);
  int row = part.outer;
  const int column = peel(&row, norm.groups) * lines.middle;
  const int start = row * x_stride + column;

  float4 sum = 0;
  if (norm.subtracts_mean) {
    FOR_POSITIONS(position, part) sum += load4_x(AT(x), start + position, lanes_at(&lines, &part, position));
  }
  const float4 mean = team_sum(&lines, shared, sum) / (float)lines.middle;
  float4 squares = 0;
  FOR_POSITIONS(position, part) {
    const int lanes = lanes_at(&lines, &part, position);
    float4 deviation = load4_x(AT(x), start + position, lanes) - mean;
    deviation = PADDED(float4, deviation, lanes, 0);
    squares += deviation * deviation;
  }
  const float4 scale = inverse_deviation(team_sum(&lines, shared, squares) / (float)lines.middle, norm);
  FOR_POSITIONS(position, part) {
    const int lanes = lanes_at(&lines, &part, position);
    STORE(row, column + position, lanes, (load4_x(AT(x), start + position, lanes) - mean) * scale);
  }
}

#else

// Step 1, with a line for each channel: the mean of each slice and its squared deviations from that, by Welford's
// method. Both lie as [outer][slice][channel].
KERNEL(usual_group) measure_slices(Lines lines, MEMORY(x), int x_stride, MEMORY(means), MEMORY(squares)) {
  local float4 shared[usual_group];
  const Part part = own_part(&lines);
  float4 own_count = 0;
  float4 own_mean = 0;
  float4 own_squares = 0;
  FOR_POSITIONS(position, part) {
    const int lanes = lanes_at(&lines, &part, position);
    const int index = (part.outer * lines.middle + position) * x_stride + part.inner;
    const float4 value = widen_x(fetch4_x(AT(x), index, runs_along(&lines) ? x_stride : 1, lanes));
    const float4 counts = PADDED(float4, (float4)1, lanes, 0);
    const float4 deviation = (value - own_mean) * counts;
    own_count += counts;
    own_mean += deviation / fmax(own_count, 1);
    own_squares += deviation * (value - own_mean);
  }
  const int count = min(lines.slice_length, lines.middle - part.slice * lines.slice_length);
  const float4 mean = team_sum(&lines, shared, own_mean * own_count) / (float)count;
  const float4 total = team_sum(&lines, shared, own_squares + own_count * (own_mean - mean) * (own_mean - mean));
  if (!part.leads) return;
  const int index = (part.outer * lines.slices.value + part.slice) * lines.inner + part.inner;
  store4_f32(AT(means), index, part.count, mean);
  store4_f32(AT(squares), index, part.count, total);
}

/// For the lanes at a position of a group's line: where their measurements lie, and how many elements each stands for.
INLINE float4 locate_slices(const Lines* measured, Norm norm, int line, int position, int lanes, int* places) {
  const int first_channel = peel(&line, norm.groups) * norm.group_size.value;
  float counts[4];
  UNROLL for (int lane = 0; lane < 4; ++lane) {
    int slice = position + min(lane, lanes - 1);
    const int channel = first_channel + peel(&slice, norm.group_size);
    places[lane] = (line * measured->slices.value + slice) * measured->inner + channel;
    counts[lane] = lane < lanes ? min(measured->slice_length, measured->middle - slice * measured->slice_length) : 0;
  }
  return (float4)(counts[0], counts[1], counts[2], counts[3]);
}

INLINE float4 pick(global const char* values, const int* places) {
  return (float4)(load_f32(values, places[0]), load_f32(values, places[1]), load_f32(values, places[2]),
                  load_f32(values, places[3]));
}

// Step 2, with a line for each group, along its slices and channels: its mean and scale, as [outer][group].
KERNEL(usual_group)
combine_slices(Lines lines, Lines measured, Norm norm, MEMORY(means), MEMORY(squares), MEMORY(statistics)) {
  local float4 shared[usual_group];
  const Part part = own_part(&lines);
  const float count = (float)measured.middle * norm.group_size.value;
  int places[4];
  float4 sum = 0;
  FOR_POSITIONS(position, part) {
    const float4 counts =
        locate_slices(&measured, norm, part.outer, position, lanes_at(&lines, &part, position), places);
    sum += counts * pick(AT(means), places);
  }
  const float4 mean = team_sum(&lines, shared, norm.subtracts_mean ? sum : (float4)0) / count;
  float4 total = 0;
  FOR_POSITIONS(position, part) {
    const float4 counts =
        locate_slices(&measured, norm, part.outer, position, lanes_at(&lines, &part, position), places);
    const float4 deviation = pick(AT(means), places) - mean;
    total += select((float4)0, pick(AT(squares), places) + counts * deviation * deviation, counts > 0);
  }
  const float4 scale = inverse_deviation(team_sum(&lines, shared, total) / count, norm);
  if (part.leads) ((global float2*)AT(statistics))[part.outer] = (float2)(mean.x, scale.x);
}

// Step 3, with a work-item for each quad.
KERNEL(usual_group)
apply_statistics(Norm norm, Divisor middle, MEMORY(statistics), MEMORY(x), int x_stride, OUTPUT_PARAMETERS) {
  const Quad quad = own_quad(output);
  if (quad.row >= output.rows) return;
  global const float2* groups = (global const float2*)AT(statistics) + quotient(quad.row, middle) * norm.groups.value;
  float2 lanes[4];
  UNROLL for (int lane = 0; lane < 4; ++lane) {
    lanes[lane] = groups[quotient(quad.column + min(lane, quad.count - 1), norm.group_size)];
  }
  const float8 pairs = (float8)(lanes[0], lanes[1], lanes[2], lanes[3]);
  const float4 value = load4_x(AT(x), quad.row * x_stride + quad.column, quad.count);
  STORE(quad.row, quad.column, quad.count, (value - pairs.even) * pairs.odd);
}

#endif
