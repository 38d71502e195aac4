// Running sums along the middle axis of [outer][middle][inner]. A team cuts its line into a stretch for each member,
// which adds up its own stretch, and then starts again from the sum of those before it.

KERNEL(usual_group) scan(int lines, int middle, Divisor inner, int team, MEMORY(x), MEMORY(result)) {
  local x_value totals[usual_group];
  const int side_by_side = usual_group / team;
  const int member = get_local_id(0) / side_by_side;
  int outer = group_index(usual_group) * side_by_side + get_local_id(0) % side_by_side;
  const int stretch = (middle + team - 1) / team;
  const int first = member * stretch;
  const int last = outer < lines ? min(first + stretch, middle) : 0;
  const int column = peel(&outer, inner);
#define ELEMENT(position) ((outer * middle + (REVERSE ? middle - 1 - (position) : (position))) * inner.value + column)

  x_value sum = 0;
  for (int position = first; position < last; ++position) sum += load_x(AT(x), ELEMENT(position));
  totals[get_local_id(0)] = sum;
  SYNCHRONIZE();
  sum = 0;
  for (int other = 0; other < member; ++other) sum += totals[other * side_by_side + get_local_id(0) % side_by_side];
  for (int position = first; position < last; ++position) {
    const x_value next = sum + load_x(AT(x), ELEMENT(position));
    store4_x(AT(result), ELEMENT(position), 1, EXCLUSIVE ? sum : next);
    sum = next;
  }
}
