import { BINARY_PROTOCOL, JSON_PROTOCOL } from '@earshot/protocol/binary';
import { EarshotError } from './error.ts';

export type Encoding = 'binary' | 'json';

/**
 * Chooses the subprotocols to offer each address. A WebSocket fails if none of its offers is agreed to, as behind a
 * proxy that drops the header, and a browser does not say that this was why. So after a failure the next attempt offers
 * none. If that opens, the offer gets one more try, because the gateway may only have been away.
 */
export class Subprotocols {
  readonly #isWanted: boolean;
  /** By address. Absent until a connection to that address has failed. */
  readonly #stages = new Map<string, 'probing' | 'retrying' | 'refused'>();

  constructor(encoding: Encoding = 'binary') {
    if (encoding !== 'binary' && encoding !== 'json')
      throw new EarshotError('bad_request', `encoding must be "binary" or "json", not ${JSON.stringify(encoding)}`);
    this.#isWanted = encoding === 'binary';
  }

  offer(url: string): string[] {
    const stage = this.#stages.get(url) ?? 'retrying';
    // JSON is first because a gateway from before binary views echoes the first offer.
    return this.#isWanted && stage === 'retrying' ? [JSON_PROTOCOL, BINARY_PROTOCOL] : [];
  }

  /** Returns false if the socket should be replaced at once by one that makes the offer. */
  opened(url: string): boolean {
    const stage = this.#stages.get(url);
    if (stage === 'probing') this.#stages.set(url, 'retrying');
    else if (stage === 'retrying') this.#stages.delete(url);
    return stage !== 'probing';
  }

  /** Call this when a socket closes without having opened. Node gives the `cause`. */
  failed(url: string, cause: string | undefined): void {
    const stage = this.#stages.get(url);
    if (stage === 'retrying' || cause?.includes('subprotocol')) this.#stages.set(url, 'refused');
    else if (this.#isWanted && !stage && !cause) this.#stages.set(url, 'probing');
    else this.#stages.delete(url);
  }
}
