import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { Failure } from '../failure.ts';
import { readTextFile } from '../text-file.ts';
import { parseSettings } from './parse.ts';
import type { ParseResult } from './parse-worker.ts';

/** The parser takes about two seconds a megabyte, which would stall a running gateway. */
const MAX_LENGTH_ON_MAIN_THREAD = 32_768;

export async function readSettingsFile(path: string): Promise<object> {
  const text = await readTextFile(path);
  if (text.length <= MAX_LENGTH_ON_MAIN_THREAD) return parseSettings(text, path);
  // The build puts the worker beside this code, in dist/cli.
  const worker = new Worker(new URL('./parse-worker.js', import.meta.url), { workerData: { text, path } });
  const [result] = (await once(worker, 'message')) as [ParseResult];
  if ('failure' in result) throw new Failure(result.failure);
  return result.values;
}
