// Strided copies of elements whose bits are an ELEMENT. FETCH4 and PUT4 are that type's functions.

/// Steps past the axes from `first` on, to the position that `index` counts. Returns whether it exists.
INLINE bool locate(const Copy* copy, int first, int index, int* from, int* to) {
  UNROLL for (int axis = first; axis < copy_axes; ++axis) {
    if (axis < copy->rank) {
      const int position = peel(&index, copy->sizes[axis]);
      *from += position * copy->source_strides[axis];
      *to += position * copy->destination_strides[axis];
    }
  }
  return index == 0;
}

KERNEL(usual_group) copy_quads(MEMORY(source), MEMORY(destination), Copy copy) {
  int index = get_global_id(0);
  const int first = 4 * peel(&index, copy.sizes[0]);
  int from = first * copy.source_strides[0];
  int to = first * copy.destination_strides[0];
  if (!locate(&copy, 1, index, &from, &to)) return;
  const int count = copy.length - first;
  PUT4(AT(destination), to, copy.destination_strides[0], count,
       FETCH4(AT(source), from, copy.source_strides[0], count, false), false);
}

// The destination is contiguous along axis 0 and the source along axis 1, which has `height` elements. A tile turns
// in local memory, so that both sides are coalesced.
KERNEL(usual_group) copy_tiles(MEMORY(source), MEMORY(destination), Copy copy, int height) {
  // The extra column puts the elements of a column in different banks.
  local ELEMENT tile[transpose_tile][transpose_tile + 1];
  int index = group_index(usual_group);
  const int first0 = transpose_tile * peel(&index, copy.sizes[0]);
  const int first1 = transpose_tile * peel(&index, copy.sizes[1]);
  int from = first0 * copy.source_strides[0] + first1;
  int to = first0 + first1 * copy.destination_strides[1];
  locate(&copy, 2, index, &from, &to);

  const int across = get_local_id(0) % transpose_tile;
  UNROLL for (int pass = 0; pass < transpose_tile; pass += usual_group / transpose_tile) {
    const int down = pass + get_local_id(0) / transpose_tile;
    if (first0 + down < copy.length && first1 + across < height) {
      tile[down][across] = ((global const ELEMENT*)AT(source))[from + down * copy.source_strides[0] + across];
    }
  }
  SYNCHRONIZE();
  UNROLL for (int pass = 0; pass < transpose_tile; pass += usual_group / transpose_tile) {
    const int down = pass + get_local_id(0) / transpose_tile;
    if (first0 + across < copy.length && first1 + down < height) {
      ((global ELEMENT*)AT(destination))[to + down * copy.destination_strides[1] + across] = tile[across][down];
    }
  }
}
