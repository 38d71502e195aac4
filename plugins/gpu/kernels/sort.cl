// A merge sort of lines of 64-bit keys; see sort.hpp. No two keys of a line compare as equal.

/// The first position in the sorted range [low, high) whose key is not less than `key`, when both are shifted up.
INLINE uint lower_bound(global const ulong* keys, uint low, uint high, ulong key, int shift) {
  while (low < high) {
    const uint middle = (low + high) / 2;
    keys[middle] << shift < key << shift ? (low = middle + 1) : (high = middle);
  }
  return low;
}

// Merges each `merged_runs` sorted runs into one: a key's place is the number of keys in them that are less.
KERNEL(usual_group)
merge_runs(int lines, int pitch, Divisor length, int kept, int shift, int run, MEMORY(from), MEMORY(to)) {
  int line = get_global_id(0);
  const uint position = peel(&line, length);
  if (line >= lines || position % run >= kept) return;
  global const ulong* keys = (global const ulong*)AT(from) + line * pitch;
  const ulong key = keys[position];
  const uint first = position / run / merged_runs * merged_runs * run;
  uint place = 0;
  for (uint start = first, i = 0; i < merged_runs && start < length.value && place < kept; start += run, ++i) {
    place += lower_bound(keys, start, min(start + min(run, kept), (uint)length.value), key, shift) - start;
  }
  if (place < kept) ((global ulong*)AT(to))[line * pitch + first + place] = key;
}
