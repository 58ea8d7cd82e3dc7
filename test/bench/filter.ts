// What the word filter costs: npx tsx test/bench/filter.ts, or with `--town` after a build, in a running gateway.
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { WordFilter } from '../../services/gateway/src/moderation/word-filter.ts';
import { Fleet } from '../faults/fleet.ts';
import { startRedis } from '../support/redis.ts';
import { connectTown } from './filter-town.ts';

const MESSAGES = 20_000;
const MESSAGE_LENGTH = 45;
/** Letters by their frequency in English, so that lists and messages share many beginnings. */
const LATIN = 'eeeeeeeeeeeetttttttttaaaaaaaaooooooooiiiiiiinnnnnnnsssssshhhhhhrrrrrrddddllllcccuuummwwffggyyppbvk';
const HAN = Array.from({ length: 2500 }, (_, i) => String.fromCharCode(0x4e00 + i)).join('');

function wordsOf(letters: string, lengths: [number, number], count: number, seed: number): string[] {
  const unit = fc.noBias(fc.constantFrom(...letters));
  const word = fc.noBias(fc.string({ unit, minLength: lengths[0], maxLength: lengths[1] }));
  return fc.sample(word, { numRuns: count, seed });
}

/** Four in five are Latin. */
function listOf(count: number): string[] {
  const latin = [...new Set(wordsOf(LATIN, [4, 10], count, 1))].slice(0, 0.8 * count);
  return [...latin, ...wordsOf(HAN, [2, 4], count - latin.length, 2)];
}

function messagesOf(words: string[], space: string): string[] {
  return Array.from({ length: MESSAGES }, (_, i) => {
    const from = (i * 13) % (words.length - MESSAGE_LENGTH);
    const text = [...words.slice(from, from + MESSAGE_LENGTH).join(space)].slice(0, MESSAGE_LENGTH).join('');
    // As it comes out of a frame: one flat string.
    return JSON.parse(JSON.stringify(text));
  });
}

function median(values: number[]): number {
  return Number(values.toSorted((a, b) => a - b)[values.length >> 1]!.toFixed(2));
}

function alone(): void {
  const latin = wordsOf(LATIN, [1, 8], 50_000, 3);
  const texts = {
    Latin: messagesOf(latin, ' '),
    Chinese: messagesOf(wordsOf(HAN, [1, 3], 50_000, 4), ''),
    'Latin and emoji': messagesOf(latin, ' 😀 '),
    '500 hostile': Array(200).fill(`${'ﷺ'.repeat(200)}${'a\u0336\u0301\u0302\u0303\u200d'.repeat(50)}`) as string[],
  };
  const lists = {
    '100': listOf(100),
    '10,000': listOf(10_000),
    '10,000, all *inner*': listOf(10_000).map((word) => `*${word}*`),
    '50,000': listOf(50_000),
  };
  const rows: Record<string, Record<string, number>> = {};
  for (const [size, words] of Object.entries(lists)) {
    const began = performance.now();
    const { apply } = new WordFilter({ words, allow: [], action: 'mask' });
    const row: Record<string, number> = { 'build ms': Math.round(performance.now() - began) };
    for (const [kind, messages] of Object.entries(texts)) {
      const round = (): number => {
        const start = performance.now();
        for (const message of messages) apply(message);
        return (1000 * (performance.now() - start)) / messages.length;
      };
      row[`${kind} µs`] = median(Array.from({ length: 7 }, round));
    }
    rows[size] = row;
  }
  console.table(rows);
}

/** Rounds with and without the list take turns, so that a drift of the machine's speed falls on both. */
async function inTown(rate: number): Promise<void> {
  const redis = await startRedis();
  const fleet = await Fleet.create({ redis: { url: redis.url } });
  try {
    const [, [gateway]] = await Promise.all([fleet.addAdmin(), fleet.addGateways(1)]);
    const town = await connectTown(fleet, 3000);
    const lists = [[], listOf(10_000)];
    const costs: number[][] = [[], []];
    for (let round = -2; round < 10; round++) {
      await fleet.rest('PUT', '/filter', { words: lists[round & 1] });
      await fleet.rest('GET', '/filter/trial?text=ready');
      const before = await gateway!.cpuSeconds();
      const { exact } = await town.run({ rate, seconds: 3 });
      if (!exact) throw new Error('messages were lost: lower --rate');
      if (round >= 0) costs[round & 1]!.push((1e6 * ((await gateway!.cpuSeconds()) - before)) / (3 * rate));
    }
    await town.close();
    const summary = (each: number[]): object => ({ median: median(each), rounds: each.map(Math.round).join(' ') });
    console.log(`The gateway's processor time for each message, in µs, at ${rate} messages a second`);
    console.table({ 'no filter': summary(costs[0]!), '10,000 words': summary(costs[1]!) });
  } finally {
    await fleet.stop();
    await redis.stop();
  }
}

const { values } = parseArgs({ options: { town: { type: 'boolean' }, rate: { type: 'string', default: '15000' } } });
if (values.town) await inTown(Number(values.rate));
else alone();
