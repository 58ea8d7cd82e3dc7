import fc from 'fast-check';
import { expect, test } from 'vitest';
import * as ws from 'ws';
import { Framer, ITEM_BYTES } from './frames.ts';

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

test('any events come out whole, in order, in arrays of at most 16 KiB', () => {
  const framer = new Framer();
  const size = fc.oneof(fc.integer({ min: 2, max: 200 }), fc.constantFrom(123, 124, 8190, 8191, ITEM_BYTES));
  const property = fc.property(
    fc.array(size, { maxLength: 30 }),
    fc.option(fc.constant('17-3'), { nil: undefined }),
    (sizes, ping) => {
      const events = sizes.map((bytes, i) => String(i % 10).repeat(bytes - 2));
      const items = events.map((event) => Buffer.from(JSON.stringify(event)));
      const { frames, pings } = decode(framer.frame(items, Buffer.concat(items).length, false, ping));
      expect(frames.flatMap((frame) => JSON.parse(String(frame)))).toEqual(events);
      expect(frames.filter(({ length }) => length > 16_384)).toEqual([]);
      expect(pings).toEqual(ping ? [ping] : []);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('frames that a socket still holds are not written over', () => {
  const framer = new Framer();
  const held = framer.frame([Buffer.from('1')], 1, false, undefined);
  framer.surrender();
  framer.frame([Buffer.from('2')], 1, false, undefined);
  expect(decode(held).frames.map(String)).toEqual(['[1]']);
});
