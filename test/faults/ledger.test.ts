import { expect, test } from 'vitest';
import { Ledger } from './ledger.ts';

/** Ann says 0, 1 and 2, at cursors 1-1 to 1-3. Bo hears these numbers, and is told of these gaps. */
function verdictOn(...events: (number | string)[]) {
  const ledger = new Ledger();
  ledger.listen('bo', 'world', '1-0');
  for (let i = 0; i < 3; i++) ledger.acknowledge(ledger.say('ann', 'world', ['bo']), `1-${i + 1}`);
  for (const event of events) {
    if (typeof event === 'string') ledger.gap('bo', 'world', event);
    else ledger.hear('bo', 'world', event, `1-${event + 1}`);
  }
  return ledger.verdict();
}

test.each([
  [[0, 1, 2], { delivered: 3, examples: [] }],
  [[0, 1], { lostUnannounced: 1 }],
  [[0, '1-2', 2], { lostAnnounced: 1, examples: [] }],
  [['1-1', 1], { lostAnnounced: 1, lostUnannounced: 1 }],
  [[0, 1, 1, 2], { duplicated: 1 }],
  [[0, 2, 1], { reordered: 1 }],
  [[0, 1, 2, 3], { stray: 1 }],
])('the fault run judges %j as %j', (events, expected) => {
  expect(verdictOn(...events)).toMatchObject(expected);
});
