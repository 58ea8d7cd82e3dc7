import { isUtf8 } from 'node:buffer';
import { readFile } from 'node:fs/promises';
import { Failure, systemCause } from './failure.ts';

/** Reads a file that the user named, as UTF-8 with or without a byte order mark. */
export async function readTextFile(path: string): Promise<string> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw new Failure(`cannot read ${path}: ${systemCause(error)}`);
  });
  if (!isUtf8(bytes) || bytes.includes(0)) throw new Failure(`${path} is not UTF-8 text; save it as UTF-8`);
  return new TextDecoder().decode(bytes);
}
