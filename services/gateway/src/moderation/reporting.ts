import { cleanText, type MessageEvent, type OpResult, type Rate, Refusal } from '@earshot/protocol';
import type { Message, Report } from '@earshot/protocol/rest';
import type { Store } from '@earshot/store';
import { askEveryGateway } from '@earshot/store/moderation/gateway-questions';
import { messagesBefore } from '@earshot/store/moderation/messages-before';
import { type Raise, raiser } from '@earshot/store/moderation/raise';
import { Reports, reportEvent } from '@earshot/store/moderation/reports';
import type { Logger } from 'pino';
import { readableFeed } from '../chat/history.ts';
import type { Memberships } from '../chat/memberships.ts';
import type { Overheard } from '../chat/overheard.ts';
import { rateLimited } from '../players/allowance.ts';
import type { Player } from '../players/player.ts';
import type { OpOf } from '../wire/dispatch.ts';

export const CONTEXT_MESSAGES = 10;
const REASON_LENGTH = 500;
/** How far back in a log a message can be reported. */
const SEARCHED_MESSAGES = 5000;
/** A search in vain reads everything, so few are allowed. */
const MISSES: Rate = { burst: 5, perSecond: 1 / 60 };

export interface ReportingParts {
  store: Store;
  logger: Logger;
  memberships: Memberships;
  overheard: Overheard;
}

/** The `report` op. The reporter names a message; everything in the report but the reason is the server's own record. */
export class Reporting {
  readonly #parts: ReportingParts;
  readonly #reports: Reports;
  readonly #raise: Raise;

  constructor(parts: ReportingParts) {
    this.#parts = parts;
    this.#reports = new Reports(parts.store);
    this.#raise = raiser(parts.store, parts.logger);
  }

  async report(reporter: Player, op: OpOf<'report'>): Promise<OpResult<'report'>> {
    const reason = acceptReason(op.reason ?? '');
    this.#parts.memberships.chargeSocial(reporter);
    const id = Reports.idOf(reporter.id, op.id);
    if (await this.#reports.find(id)) return { report: id };

    const context = (await this.#search(reporter, op)).map(copyOf);
    const message = context.pop()!;
    if (message.from === null || message.from === reporter.id) {
      throw new Refusal('bad_request', 'only another player’s message can be reported');
    }
    const report: Report = {
      id,
      at: Date.now(),
      status: 'open',
      reporter: reporter.id,
      reporterName: reporter.name,
      reason,
      player: message.from,
      channel: message.channel,
      message,
      context: context.map(({ data: _, ...earlier }) => earlier),
      resolution: null,
    };
    if (await this.#reports.file(report)) await this.#raise('report.created', reportEvent(report));
    return { report: id };
  }

  /** The message, last in the list, after its context. */
  async #search(reporter: Player, { id, channel }: OpOf<'report'>): Promise<MessageEvent[]> {
    const wait = reporter.allowance.wait('misreport', MISSES, Date.now());
    if (wait > 0) throw rateLimited('too many reports of messages that you did not receive', wait);
    const found = await (channel === 'local'
      ? this.#searchNearby(reporter, id)
      : this.#searchLog(reporter, channel, id));
    if (found) return found;
    reporter.allowance.spend('misreport', MISSES, Date.now());
    throw new Refusal('not_found', 'you received no such message on that channel, or it is too old');
  }

  /** The reporter may have heard it on another gateway, before reconnecting. */
  async #searchNearby(reporter: Player, id: string): Promise<MessageEvent[] | undefined> {
    const { store, overheard } = this.#parts;
    const here = overheard.find(id, reporter.mark, CONTEXT_MESSAGES);
    const elsewhere = here ? [] : await askEveryGateway(store, 'overheard', { id, player: reporter.id });
    const heard = await this.#withoutErased(here ?? elsewhere.find(({ answer }) => answer)?.answer ?? []);
    return heard.at(-1)?.id === id ? heard : undefined;
  }

  /** Gateways remember local speech for some minutes, and a report must not bring an erased player's back into Redis. */
  async #withoutErased(messages: MessageEvent[]): Promise<MessageEvent[]> {
    const { players } = this.#parts.store;
    const known = await Promise.all(
      messages.map(async ({ from }) => from === null || (await players.load(from)).record.name !== undefined),
    );
    return messages.filter((_, at) => known[at]);
  }

  /** Blocks do not count here: players often block first and report second. */
  async #searchLog(reporter: Player, channel: string, id: string): Promise<MessageEvent[] | undefined> {
    const { store, memberships } = this.#parts;
    const { log, keeping } = await readableFeed(store, memberships, reporter, channel);
    const newestFirst: MessageEvent[] = [];
    let searched = 0;
    for await (const { message, authorOnly } of messagesBefore(store, log, keeping)) {
      const [reported] = newestFirst;
      const wanted = reported ? inConversation(reported, message) : message.id === id;
      if (wanted && (!authorOnly || message.from === reporter.id)) newestFirst.push(message);
      if (newestFirst.length > CONTEXT_MESSAGES || ++searched === SEARCHED_MESSAGES) break;
    }
    return newestFirst.length > 0 ? newestFirst.reverse() : undefined;
  }
}

/** A report of a whisper shows moderators none of the reporter's whispers with anyone else. */
function inConversation({ channel, from }: MessageEvent, earlier: MessageEvent): boolean {
  return channel !== 'whisper' || earlier.from === from || earlier.to === from;
}

function copyOf({ type: _, ...message }: MessageEvent): Message {
  return message;
}

function acceptReason(given: string): string | null {
  const reason = cleanText(given);
  if ([...reason].length <= REASON_LENGTH) return reason || null;
  throw new Refusal('too_long', `reason may have at most ${REASON_LENGTH} characters`);
}
