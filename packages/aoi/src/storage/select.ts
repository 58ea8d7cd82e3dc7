/** Reorders the first `count` values so that `values[rank]` is what sorting would put there, in linear time. */
export function select(values: Float64Array, count: number, rank: number): void {
  let left = 0;
  let right = count - 1;
  // Pivots come from a fixed pseudo-random sequence, so that no natural order of the values is slow.
  let seed = count;
  while (left < right) {
    seed = (Math.imul(seed, 1103515245) + 12345) | 0;
    const pivot = values[left + ((seed >>> 8) % (right - left + 1))]!;
    let low = left;
    let high = right;
    while (low <= high) {
      while (values[low]! < pivot) low++;
      while (values[high]! > pivot) high--;
      if (low > high) break;
      const swapped = values[low]!;
      values[low++] = values[high]!;
      values[high--] = swapped;
    }
    if (rank <= high) right = high;
    else if (rank >= low) left = low;
    else return;
  }
}
