// result = FINISH(COMBINE of TERM(x) along a line), starting from IDENTITY. Sliced lines leave their totals in
// `parts`, as [outer][slice][inner], and a second launch combines those.

TEAM_COMBINATION(team_total, head_value4, COMBINE)

KERNEL(usual_group)
reduce(Lines lines, MEMORY(x), MEMORY(parts), int reads_parts, int length, OUTPUT_PARAMETERS) {
  local head_value4 shared[usual_group];
  const Part part = own_part(&lines);
  head_value4 total = IDENTITY;
  FOR_POSITIONS(position, part) {
    const int index = index_at(&lines, &part, position);
    const int lanes = lanes_at(&lines, &part, position);
    head_value4 term;
    if (reads_parts) {
      term = load4_head(AT(parts), index, lanes);
    } else {
      term = load4_x(AT(x), index, lanes);
      term = TERM(term);
    }
    term = PADDED(head_value4, term, lanes, (head_value)IDENTITY);
    total = COMBINE(total, term);
  }
  total = team_total(&lines, shared, total);
  if (!part.leads) return;
  const int index = (part.outer * lines.slices.value + part.slice) * lines.inner + part.inner;
  if (lines.slices.value > 1) {
    store4_head(AT(parts), index, part.count, total);
  } else {
    STORE_FLAT(index, part.count, FINISH(total));
  }
}
