import { getSystemErrorMap } from 'node:util';

/** Something that the person running the command can put right. It is shown as its message alone, with no stack. */
export class Failure extends Error {
  override readonly name: string = 'Failure';
}

/** The operating system's own words for an error, such as "permission denied". */
export function systemCause(error: unknown): string {
  const { errno, message } = error as NodeJS.ErrnoException;
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? message;
}
