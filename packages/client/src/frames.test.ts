import fc from 'fast-check';
import { expect, test } from 'vitest';
import { byteLength, pack } from './frames.ts';

test('frames keep the order, never pass the limit in bytes, and are as full as they can be', () => {
  const texts = fc.array(fc.string({ unit: 'binary', maxLength: 10 }), { maxLength: 60 });
  const property = fc.property(texts, fc.integer({ min: 70, max: 200 }), (texts, limit) => {
    const items = texts.map((text) => ({ text, bytes: byteLength(JSON.stringify(text)) }));
    const runs = pack(items, limit).map((run) => run.map(({ text }) => text));
    expect(runs.flat()).toEqual(texts);
    runs.forEach((run, i) => {
      expect(Buffer.byteLength(JSON.stringify(run))).toBeLessThanOrEqual(limit);
      if (runs[i + 1]) expect(Buffer.byteLength(JSON.stringify([...run, runs[i + 1][0]]))).toBeGreaterThan(limit);
    });
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
