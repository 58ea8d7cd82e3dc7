// Compares `grid` with flatbush and kdbush. After `npm run build` and `npm install --no-save flatbush kdbush`:
//   npx tsx test/bench/aoi-peers.ts
import { createAoi } from 'earshot/aoi';
import Flatbush from 'flatbush';
import KDBush from 'kdbush';
import { type Mover, medianMs, SCENES, twoDigits, VIEW, Walkers } from './aoi/world.ts';

type Search = (left: number, bottom: number, right: number, top: number) => number[];
interface Builder {
  add(x: number, y: number): unknown;
  finish(): unknown;
}

/** Views from a static index: rebuilt each tick, searched around each entity, and compared by version stamps. */
class Rebuilt implements Mover {
  events = 0;
  private readonly xs: number[] = [];
  private readonly ys: number[] = [];
  private readonly views: number[][] = [];
  private readonly stamps: number[] = [];
  private version = 0;
  private readonly start: (count: number) => [Builder, Search];

  constructor(start: (count: number) => [Builder, Search]) {
    this.start = start;
  }

  add({ x, y }: { x: number; y: number }): number {
    const handle = this.stamps.push(0) - 1;
    this.views.push([handle]);
    this.move(handle, x, y);
    return handle;
  }

  move(handle: number, x: number, y: number): void {
    this.xs[handle] = x;
    this.ys[handle] = y;
  }

  remove(): void {
    throw new Error('These scenes remove nobody');
  }

  tick(): void {
    const { xs, ys, views, stamps } = this;
    const [index, search] = this.start(xs.length);
    for (let i = 0; i < xs.length; i++) index.add(xs[i]!, ys[i]!);
    index.finish();
    for (let i = 0; i < xs.length; i++) {
      const view = views[i]!;
      const found = search(xs[i]! - VIEW, ys[i]! - VIEW, xs[i]! + VIEW, ys[i]! + VIEW);
      const version = ++this.version;
      let stayed = 0;
      for (let k = 0; k < view.length; k++) stamps[view[k]!] = version;
      for (let k = 0; k < found.length; k++) stayed += +(stamps[found[k]!] === version);
      this.events += view.length + found.length - 2 * stayed;
      for (let k = 0; k < found.length; k++) view[k] = found[k]!;
      view.length = found.length;
    }
  }
}

function earshot(): Mover & { events: number } {
  const aoi = createAoi({ shape: 'box' });
  return {
    events: 0,
    add: aoi.add.bind(aoi),
    move: aoi.move.bind(aoi),
    remove: aoi.remove.bind(aoi),
    tick() {
      const { enter, leave } = aoi.tick();
      this.events += (enter.length + leave.length) / 2;
    },
  };
}

function flatbush(count: number): [Builder, Search] {
  const index = new Flatbush(count);
  return [index, index.search.bind(index)];
}

function kdbush(count: number): [Builder, Search] {
  const index = new KDBush(count);
  return [index, index.range.bind(index)];
}

const RUNS = [
  ['slow', 10_000, 40],
  ['fast', 10_000, 40],
  ['city', 10_000, 20],
  ['slow', 100_000, 10],
] as const;

console.log('| Workload | `grid` | flatbush | kdbush | Lead |\n| --- | ---: | ---: | ---: | ---: |');
for (const [name, count, ticks] of RUNS) {
  const movers = [earshot(), new Rebuilt(flatbush), new Rebuilt(kdbush)];
  const times = movers.map((mover) => {
    const walkers = new Walkers(mover, SCENES[name]!, count);
    return medianMs(() => walkers.step(), 0, ticks);
  });
  const events = movers.map((mover) => mover.events);
  if (new Set(events).size > 1) throw new Error(`The numbers of events differ: ${events.join(', ')}`);
  const lead = twoDigits(Math.min(...times.slice(1)) / times[0]!);
  const workload = `${SCENES[name]!.title}, ${count.toLocaleString('en-US')}`;
  console.log(`| ${workload} | ${times.map(twoDigits).join(' | ')} | ${lead}× |`);
}
