import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as ws from 'ws';
import { Framer, ITEM_BYTES } from './frames.ts';
import { SendQueues } from './send-queues.ts';

function decode(bytes: Uint8Array) {
  const frames: Buffer[] = [];
  const pings: string[] = [];
  // biome-ignore lint/suspicious/noExplicitAny: ws exports its frame parser without types
  const receiver = new (ws as any).Receiver();
  receiver
    .on('message', (frame: Buffer) => frames.push(frame))
    .on('ping', (payload: Buffer) => pings.push(String(payload)));
  receiver.write(Buffer.from(bytes));
  return { frames, pings };
}

const size = fc.oneof(
  fc.integer({ min: 2, max: 200 }),
  fc.constantFrom(123, 124, 8190, 8191, ITEM_BYTES, 65_533, 65_534),
);
const outbox = fc.nat(3);
const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({ size, times: fc.constantFrom(1, 1, 1, 1, 28, 29, 30), to: fc.uniqueArray(outbox) }),
  },
  {
    weight: 3,
    arbitrary: fc.record({ flush: outbox, ping: fc.option(fc.constant('17-3'), { nil: undefined, freq: 2 }) }),
  },
  { weight: 1, arbitrary: fc.record({ replace: outbox }) },
  { weight: 1, arbitrary: fc.constant({ rewind: true }) },
);

test('each outbox gets its own events whole and in order, in arrays of at most 16 KiB unless alone, and nothing stays held', () => {
  const property = fc.property(fc.array(step, { maxLength: 40, size: 'max' }), (steps) => {
    const queues = new SendQueues(() => {});
    const framer = new Framer(queues);
    const slots = [0, 1, 2, 3].map(() => queues.create());
    const waiting: string[][] = slots.map(() => []);
    const flushed: [Buffer, string[], string | undefined][] = [];
    let [serial, kept] = [0, 0];
    for (const action of [...steps, ...[0, 1, 2, 3].map((flush) => ({ flush, ping: undefined }))]) {
      if ('flush' in action) {
        const frames = framer.frame(slots[action.flush]!, 0, action.ping);
        flushed.push([frames, waiting[action.flush]!.splice(0), action.ping]);
      } else if ('rewind' in action) {
        for (; kept < flushed.length; kept++) flushed[kept]![0] = framer.keep(flushed[kept]![0], 0);
        framer.rewind();
      } else if ('replace' in action) {
        queues.destroy(slots[action.replace]!);
        slots[action.replace] = queues.create();
        waiting[action.replace] = [];
      } else {
        for (let i = 0; i < action.times; i++) {
          const event = String(serial++ % 10).repeat((i === 0 ? action.size : 9) - 2);
          const [bytes, to] = [Buffer.from(JSON.stringify(event)), Int32Array.from(action.to, (at) => slots[at]!)];
          if (serial % 2) queues.addToAll(bytes, to, to.length);
          else for (const slot of to) queues.add(bytes, slot);
          for (const at of action.to) waiting[at]!.push(event);
        }
      }
    }
    // Decoded last, so that frames which a socket still holds would show if they had been written over.
    for (const [bytes, events, ping] of flushed) {
      const { frames, pings } = decode(bytes);
      expect(frames.flatMap((frame) => JSON.parse(String(frame)))).toEqual(events);
      expect([frames.filter((frame) => frame.length > 16_384 && frame.includes(',')), pings]).toEqual([
        [],
        ping ? [ping] : [],
      ]);
    }
    expect(queues.events.filter(Boolean)).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test('outboxes with the same large events share their frames, also past a rewind and when they keep them', () => {
  const queues = new SendQueues(() => {});
  const framer = new Framer(queues);
  const slots = [0, 1, 2, 3, 4].map(() => queues.create());
  const events = ['x', 'y'].map((letter) => Buffer.from(JSON.stringify(letter.repeat(2000))));
  for (const [at, slot] of slots.entries())
    for (const event of at % 3 === 0 ? [Buffer.from('"own"')] : events) queues.add(event, slot);
  const frame = (at: number) => framer.frame(slots[at]!, 0, undefined);
  const texts = (frames: Buffer[]) => frames.map((bytes) => String(decode(bytes).frames));

  const before = [0, 1, 2].map(frame);
  expect(before[2]).toBe(before[1]);
  const kept = before.map((frames) => framer.keep(frames, 0));
  expect(kept[2]!.buffer === kept[1]!.buffer && kept[2]!.byteOffset === kept[1]!.byteOffset).toBe(true);
  framer.rewind();
  const after = [3, 4].map(frame);
  expect(after[1]!.byteOffset).toBe(0);
  expect(texts([...kept, ...after])).toEqual(['["own"]', `[${events}]`, `[${events}]`, '["own"]', `[${events}]`]);
});

test('frames too large for the scratch space are whole, and leave it alone', () => {
  const queues = new SendQueues(() => {});
  const framer = new Framer(queues);
  const [small, large] = [queues.create(), queues.create()];
  queues.add(Buffer.from('"small"'), small);
  for (let i = 0; i < 600; i++) queues.add(Buffer.from(JSON.stringify(String(i).padEnd(16_000))), large);
  const frames = [small, large].map((slot) => framer.frame(slot, 0, undefined));
  const [few, many] = frames.map((bytes) => decode(bytes).frames.flatMap((frame) => JSON.parse(String(frame))));
  expect(few).toEqual(['small']);
  expect(many!.map(Number)).toEqual(Array.from({ length: 600 }, (_, i) => i));
});
