import { setTimeout as sleep } from 'node:timers/promises';
import { Refusal } from '@earshot/protocol';
import type { Logger } from 'pino';

const RETRY_MS = 1000;

/** Runs `step` until stopped, waiting each time for as many ms as it returns. Returns a function that stops it. */
export function repeat(logger: Logger, step: () => Promise<number>): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const onError = (error: Error): number => {
    if (!(error instanceof Refusal))
      logger.warn({ reason: error.message }, 'a worker’s periodic step failed, and will be retried');
    return RETRY_MS;
  };
  const running = (async (): Promise<void> => {
    while (!signal.aborted) await sleep(await step().catch(onError), undefined, { signal }).catch(() => {});
  })();
  return () => {
    stopping.abort();
    return running;
  };
}
