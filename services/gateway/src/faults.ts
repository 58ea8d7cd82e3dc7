import { Refusal } from '@earshot/protocol';
import type { Logger } from 'pino';

/** For background work that is done again when Redis returns: an absent Redis is logged once, where it is noticed. */
export function unexpected(logger: Logger, message: string): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof Refusal && error.code === 'unavailable')) logger.error({ err: error }, message);
  };
}
