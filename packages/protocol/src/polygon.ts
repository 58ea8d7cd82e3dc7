export type Polygon = readonly (readonly number[])[];

/** An upper bound on the relative rounding error of the determinant in `sideOf`. */
const ROUNDING = 4 * Number.EPSILON;
/** Products below this may have underflowed. */
const TINY = 1e-290;

/** 1 if (x, y) lies left of the line from a to b, -1 if right, and 0 if on it. Exact for all finite doubles. */
function sideOf(a: readonly number[], b: readonly number[], x: number, y: number): number {
  const ax = a[0]!;
  const ay = a[1]!;
  const bx = b[0]!;
  const by = b[1]!;
  // The sign of a difference is always exact, which settles every edge that runs along an axis.
  if (ax === bx || y === ay) return -Math.sign(by - ay) * Math.sign(x - ax);
  if (ay === by || x === ax) return Math.sign(bx - ax) * Math.sign(y - ay);
  const left = (bx - ax) * (y - ay);
  const right = (by - ay) * (x - ax);
  const error = (Math.abs(left) + Math.abs(right)) * ROUNDING + TINY;
  return Math.abs(left - right) > error ? Math.sign(left - right) : exactSideOf([ax, ay, bx, by, x, y]);
}

type Six<Value> = [Value, Value, Value, Value, Value, Value];

/** Scales the coordinates by one power of two until all are whole, and takes the determinant in integers. */
function exactSideOf(coordinates: Six<number>): number {
  const fractions = coordinates.map((value) => {
    let [whole, bits] = [value, 0];
    for (; !Number.isInteger(whole); bits += 32) whole *= 2 ** 32;
    return { whole, bits };
  });
  const mostBits = Math.max(...fractions.map(({ bits }) => bits));
  const integers = fractions.map(({ whole, bits }) => BigInt(whole) << BigInt(mostBits - bits));
  const [ax, ay, bx, by, x, y] = integers as Six<bigint>;
  return Math.sign(Number((bx - ax) * (y - ay) - (by - ay) * (x - ax)));
}

/** Whether a point is inside a simple polygon or on its edge. */
export function polygonContains(polygon: Polygon, x: number, y: number): boolean {
  let isInside = false;
  let a = polygon[polygon.length - 1]!;
  for (let i = 0; i < polygon.length; a = polygon[i++]!) {
    const b = polygon[i]!;
    if (y < Math.min(a[1]!, b[1]!) || y > Math.max(a[1]!, b[1]!) || x > Math.max(a[0]!, b[0]!)) continue;
    const side = sideOf(a, b, x, y);
    if (side === 0 && x >= Math.min(a[0]!, b[0]!)) return true;
    // Counts the edges that a ray to the right crosses. An edge includes its lower end and not its upper.
    if (side > 0 ? a[1]! <= y && y < b[1]! : b[1]! <= y && y < a[1]!) isInside = !isInside;
  }
  return isInside;
}

/** Why a list of points is not a simple polygon, or undefined if it is one. The last point may repeat the first. */
export function polygonFault(polygon: Polygon): string | undefined {
  const points = polygon.length > 1 && isSame(polygon[0]!, polygon.at(-1)!) ? polygon.slice(0, -1) : polygon;
  const count = points.length;
  if (count < 3) return `needs at least 3 different points, but has ${count}`;
  for (let i = 1; i < count; i++) {
    for (let j = 0; j < i; j++) if (isSame(points[i]!, points[j]!)) return `repeats the point ${show(points[i]!)}`;
  }
  if (points.every(([x, y]) => sideOf(points[0]!, points[1]!, x!, y!) === 0)) {
    return 'has no area: its points lie on one line';
  }
  // An edge that doubles back on its neighbour also touches an edge that is not its neighbour, so neighbours need no test.
  for (let i = 0; i < count - 2; i++) {
    const a = points[i]!;
    const b = points[i + 1]!;
    for (let j = i + 2; j < (i === 0 ? count - 1 : count); j++) {
      const c = points[j]!;
      const d = points[(j + 1) % count]!;
      if (!edgesMeet(a, b, c, d)) continue;
      return `has edges that cross or touch: ${show(a)} to ${show(b)}, and ${show(c)} to ${show(d)}`;
    }
  }
  return undefined;
}

function edgesMeet(a: Polygon[0], b: Polygon[0], c: Polygon[0], d: Polygon[0]): boolean {
  for (let axis = 0; axis < 2; axis++) {
    if (Math.max(a[axis]!, b[axis]!) < Math.min(c[axis]!, d[axis]!)) return false;
    if (Math.max(c[axis]!, d[axis]!) < Math.min(a[axis]!, b[axis]!)) return false;
  }
  return (
    sideOf(a, b, c[0]!, c[1]!) * sideOf(a, b, d[0]!, d[1]!) <= 0 &&
    sideOf(c, d, a[0]!, a[1]!) * sideOf(c, d, b[0]!, b[1]!) <= 0
  );
}

function isSame(a: Polygon[0], b: Polygon[0]): boolean {
  return a[0] === b[0] && a[1] === b[1];
}

function show([x, y]: Polygon[0]): string {
  return `[${x}, ${y}]`;
}
