// Softmax, or with LOGARITHMIC its logarithm. One pass keeps a running maximum and a sum that is scaled to it.

TEAM_COMBINATION(team_max, float4, fmax)

KERNEL(usual_group) softmax(Lines lines, MEMORY(x), OUTPUT_PARAMETERS) {
  local float4 shared[usual_group];
  const Part part = own_part(&lines);
  // Finite, so that an element of minus infinity adds zero and not NaN.
  float4 own_largest = -FLT_MAX;
  float4 own_sum = 0;
  FOR_POSITIONS(position, part) {
    const int lanes = lanes_at(&lines, &part, position);
    float4 value = load4_x(AT(x), index_at(&lines, &part, position), lanes);
    value = PADDED(float4, value, lanes, -INFINITY);
    const float4 ratio = exp(-fabs(value - own_largest));
    own_sum = select(own_sum + ratio, own_sum * ratio + 1, value > own_largest);
    own_largest = fmax(own_largest, value);
  }
  const float4 largest = team_max(&lines, shared, own_largest);
  const float4 sum = team_sum(&lines, shared, own_sum * exp(own_largest - largest));
  const float4 norm = LOGARITHMIC ? log(sum) : 1 / sum;
  FOR_POSITIONS(position, part) {
    const int index = index_at(&lines, &part, position);
    const int lanes = lanes_at(&lines, &part, position);
    const float4 value = load4_x(AT(x), index, lanes) - largest;
    STORE_FLAT(index, lanes, LOGARITHMIC ? value - norm : exp(value) * norm);
  }
}
