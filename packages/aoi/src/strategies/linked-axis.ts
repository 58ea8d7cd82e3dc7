import { withRoom } from '../storage/with-room.ts';

/** A node is `4 × handle + role`. At equal coordinates, nodes are ordered by role, which makes views inclusive. */
const LANDMARK = 0;
export const LOW = 1;
export const CENTER = 2;
export const HIGH = 3;

const HEAD = 0;
const TAIL = 4;

/** Is called when a target's centre and a watcher's sentinel pass each other. */
export interface Crossings {
  cross(axis: LinkedAxis, watcher: number, target: number, inward: boolean): void;
}

/**
 * A doubly linked list of nodes sorted along one axis. Landmarks are nodes that never move. An array also holds them,
 * so an insertion finds a nearby one by binary search and walks from there instead of from the head.
 */
export class LinkedAxis {
  /** Each node's coordinate; NaN while it is not linked. */
  values: Float64Array = new Float64Array(0);
  next: Int32Array = new Int32Array(0);
  previous: Int32Array = new Int32Array(0);
  private readonly landmarks: number[] = [HEAD];
  private nodes = 0;
  private readonly spacing: number;

  /** An insertion that passes `spacing` nodes adds a landmark. */
  constructor(spacing: number) {
    this.spacing = spacing;
    this.reserve(2);
    this.values[HEAD] = -Infinity;
    this.values[TAIL] = Infinity;
    this.next[HEAD] = TAIL;
    this.previous[TAIL] = HEAD;
  }

  reserve(capacity: number): void {
    const known = this.values.length;
    if (capacity * 4 <= known) return;
    this.values = withRoom(this.values, capacity * 4).fill(Number.NaN, known);
    this.next = withRoom(this.next, capacity * 4);
    this.previous = withRoom(this.previous, capacity * 4);
  }

  isLinked(node: number): boolean {
    return !Number.isNaN(this.values[node]);
  }

  /** Whether the target's centre lies between the watcher's sentinels. */
  spans(watcher: number, target: number): boolean {
    const { values } = this;
    const centerNode = values[target * 4 + CENTER]!;
    return values[watcher * 4 + LOW]! <= centerNode && centerNode <= values[watcher * 4 + HIGH]!;
  }

  /** Links a node in sorted order. The caller sets its value first. */
  insert(node: number): void {
    if (this.landmarks.length > 2 + (this.nodes * 4) / this.spacing) this.clearLandmarks();
    const { values, next, landmarks } = this;
    let low = 0;
    for (let high = landmarks.length - 1; low < high; ) {
      const middle = (low + high + 1) >> 1;
      if (values[landmarks[middle]!]! <= values[node]!) low = middle;
      else high = middle - 1;
    }
    let behind = landmarks[low]!;
    for (let steps = 0; this.precedes(next[behind]!, node); steps++) {
      const ahead = next[behind]!;
      if (steps >= this.spacing && values[behind]! < values[ahead]! && this.addLandmark(low + 1, ahead)) {
        low++;
        steps = 0;
      }
      behind = ahead;
    }
    this.linkAfter(behind, node);
    this.nodes++;
  }

  remove(node: number): void {
    if (!this.isLinked(node)) return;
    this.unlink(node);
    this.values[node] = Number.NaN;
    this.nodes--;
  }

  /** Walks a linked node, whose value has changed, to its new place, and reports what it passes. */
  slide(node: number, crossings: Crossings): void {
    const { next, previous } = this;
    let behind = previous[node]!;
    this.unlink(node);
    for (let ahead = next[behind]!; this.precedes(ahead, node); ahead = next[ahead]!) {
      this.pass(ahead, node, crossings);
      behind = ahead;
    }
    for (; this.precedes(node, behind); behind = previous[behind]!) this.pass(node, behind, crossings);
    this.linkAfter(behind, node);
  }

  /** Reports that `first` has just moved to before `second`. */
  private pass(first: number, second: number, crossings: Crossings): void {
    // Sentinels have the odd roles.
    if ((first & 3) === CENTER && (second & 1) === 1)
      crossings.cross(this, second >> 2, first >> 2, (second & 3) === HIGH);
    else if ((second & 3) === CENTER && (first & 1) === 1)
      crossings.cross(this, first >> 2, second >> 2, (first & 3) === LOW);
  }

  private precedes(first: number, second: number): boolean {
    const { values } = this;
    return values[first]! < values[second]! || (values[first] === values[second] && (first & 3) < (second & 3));
  }

  /** Adds a landmark just before a node. Landmarks use each handle's spare node, so this fails when none is left. */
  private addLandmark(index: number, node: number): boolean {
    const { landmarks } = this;
    const landmark = (landmarks.length + 1) * 4 + LANDMARK;
    if (landmark >= this.values.length) return false;
    this.values[landmark] = this.values[node]!;
    this.linkAfter(this.previous[node]!, landmark);
    landmarks.push(landmark);
    for (let i = landmarks.length - 1; i > index; i--) landmarks[i] = landmarks[i - 1]!;
    landmarks[index] = landmark;
    return true;
  }

  /** Drops all landmarks, once the entities have moved away or thinned out. Later insertions add new ones as needed. */
  private clearLandmarks(): void {
    while (this.landmarks.length > 1) this.unlink(this.landmarks.pop()!);
  }

  private linkAfter(behind: number, node: number): void {
    const { next, previous } = this;
    next[node] = next[behind]!;
    previous[node] = behind;
    previous[next[behind]!] = node;
    next[behind] = node;
  }

  private unlink(node: number): void {
    this.next[this.previous[node]!] = this.next[node]!;
    this.previous[this.next[node]!] = this.previous[node]!;
  }
}
