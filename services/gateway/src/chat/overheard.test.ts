import { encodeMessage, speakerOf } from '@earshot/protocol';
import { expect, test } from 'vitest';
import { Overheard } from './overheard.ts';

const MARKS = Int32Array.of(100, 101, 102);

function say(overheard: Overheard, id: string, hearers: number[], data?: string) {
  const event = encodeMessage({ id, channel: 'local', speaker: speakerOf('a', 'A'), text: `龙 ${id}`, data });
  overheard.record(Buffer.from(event), Int32Array.from(hearers), hearers.length, MARKS);
}

test('a message is found only for those who heard it, after what else they heard', () => {
  const overheard = new Overheard(2 ** 19);
  say(overheard, 'm1', [0]);
  say(overheard, 'm12', [1], '{"type":"message","id":"m3"}');
  say(overheard, 'm2', [0, 1]);
  const ids = (id: string, mark: number) => overheard.find(id, mark, 5)?.map((message) => message.id);
  expect([ids('m2', 100), ids('m2', 101), ids('m2', 102), ids('m1', 101), ids('m3', 101)]).toEqual([
    ['m1', 'm2'],
    ['m12', 'm2'],
    undefined,
    undefined,
    undefined,
  ]);
});

test('when memory is used up, the oldest messages go and the newest stay whole', () => {
  const overheard = new Overheard(2 ** 19);
  for (let i = 0; i < 20_000; i++) say(overheard, `m${i}`, [0, 2]);
  expect(overheard.find('m0', 100, 0)).toBeUndefined();
  expect(overheard.find('m19000', 102, 1)?.map(({ text }) => text)).toEqual(['龙 m18999', '龙 m19000']);
});
