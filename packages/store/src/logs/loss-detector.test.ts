import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { LossDetector } from './loss-detector.ts';

const log = { key: 'k', channel: 'world' };
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

test('a cursor outlasts any outage, and is forgotten once it has been verified a minute later', async () => {
  let verified: string[] | undefined;
  const detector = new LossDetector(async (_, cursor) => void verified!.push(cursor));
  detector.wrote(log, '1-1', '');
  detector.wrote(log, '1-2', '1-1');
  for (let minute = 0; minute < 10; minute++) {
    detector.saw(log, '1-1');
    await vi.advanceTimersByTimeAsync(60_000);
  }
  verified = [];
  await detector.verifyAll();
  expect(verified).toEqual(['1-2', '1-1']);

  await vi.advanceTimersByTimeAsync(180_000);
  expect(detector.takeLastWritten(log.key)).toBe('');
  expect(vi.getTimerCount()).toBe(0);
});

test('a cursor that the next write neither verified nor followed is still verified', async () => {
  const verified: string[] = [];
  const detector = new LossDetector(async (_, cursor) => void verified.push(cursor));
  detector.wrote(log, '1-1', '', '1-0');
  detector.wrote(log, '1-2', '', '1-1');
  detector.wrote(log, '2-2', '', '1-1');
  await detector.verifyAll();
  expect(verified.sort()).toEqual(['1-2', '2-2']);
});
