// Gathers and scatters whose indices are elements or tuples; see Indexing in parameters.cl.

/// The block of the data that an item names; negative if an index is out of range.
INLINE int block_of(const Indexing* p, int item, global const char* indices) {
  int rest = item;
  const int tuple = peel(&rest, p->tuples);
  int block = 0;
  bool exists = true;
  UNROLL for (int axis = 0; axis < indexing_axes; ++axis) {
    if (axis < p->rank) block += peel(&item, p->sizes[axis]) * p->strides[axis];
    if (axis < p->depth) {
      const indices_value given = load_indices(indices, tuple * p->depth + axis);
      const ulong index = given < 0 ? (long)given + p->limits[axis] : given;
      exists &= index < p->limits[axis];
      block += exists ? (int)index * p->steps[axis] : 0;
    }
  }
  return exists ? block : -1;
}

#if !SCATTERS

KERNEL(usual_group) gather_blocks(Indexing p, MEMORY(x), MEMORY(indices), MEMORY(result)) {
  int item = get_global_id(0);
  const int inner = peel(&item, p.length);
  if (item >= p.items) return;
  const int block = block_of(&p, item, AT(indices));
  store4_x(AT(result), get_global_id(0), 1, block < 0 ? (x_value)0 : load_x(AT(x), block * p.length.value + inner));
}

#else

// The updates are sorted by their blocks, and each element then takes its own in order. So no two work-items write to
// one place, and sums repeat bit for bit. A key has the block in its high half and the item in its low half.

KERNEL(usual_group) make_keys(Indexing p, MEMORY(indices), MEMORY(keys), MEMORY(fault)) {
  const int item = get_global_id(0);
  if (item >= p.items) return;
  const int block = block_of(&p, item, AT(indices));
  if (block < 0) REPORT(fault);
  ((global ulong*)AT(keys))[item] = upsample((uint)block, (uint)item);
}

KERNEL(usual_group)
scatter(Indexing p, int count, MEMORY(keys), MEMORY(x), MEMORY(updates), MEMORY(result)) {
  int block = get_global_id(0);
  if (block >= count) return;
  const int inner = peel(&block, p.length);
  global const ulong* keys = (global const ulong*)AT(keys);
  const uint last = lower_bound(keys, 0, p.items, upsample(block + 1U, 0U), 0);
  const uint first = REPLACES ? max(last, 1U) - 1 : lower_bound(keys, 0, last, upsample((uint)block, 0U), 0);
  x_value x = load_x(AT(x), get_global_id(0));
  int terms = USES_OLD_VALUE;
  for (uint i = first; i < last && keys[i] >> 32 == block; ++i, ++terms) {
    const x_value y = load_x(AT(updates), (int)keys[i] * p.length.value + inner);
    x = terms > 0 ? COMBINE(x, y) : y;
  }
  store4_x(AT(result), get_global_id(0), 1, terms > 1 ? (x_value)FINISH(x, terms) : x);
}

#endif
