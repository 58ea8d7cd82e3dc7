import { compareCursors, isSpokenInScene, type MessageEvent, Refusal, START_CURSOR } from '@earshot/protocol';
import type { ReportedMessage } from '@earshot/protocol/rest';
import type { Log, Retention, Store } from '@earshot/store';
import { evidenceOf } from '@earshot/store/channels/evidence';
import { messagesBefore, moderatorCopy, type StoredMessage } from '@earshot/store/logs/messages-before';
import { callEveryGateway, GATEWAY_RPC } from '@earshot/store/processes/gateway-rpc';
import { NODE_ID_LENGTH } from '@earshot/store/processes/ids';
import type { RecentLocalMessages } from '../chat/recent-local-messages.ts';
import type { Session } from '../sessions/session.ts';
import { PRICES } from '../transport/prices.ts';

export const CONTEXT_MESSAGES = 10;
/** How many messages one report may look through. */
const SEARCHED_MESSAGES = 5000;
/** A span costs a read even if it is empty, which counts as this many messages. */
const MESSAGES_PER_READ = 32;

/** The part of a log that the reporter may report from: after the cursor `from`, up to `to`. */
interface Span {
  log: Log;
  from?: string | undefined;
  to?: string | undefined;
  /** The search starts at the log's end, where it also finds what was deleted after `to`. */
  fromEnd?: boolean;
}

/**
 * Finds the server's own copy of a message that a player received. Results list the context first, then the message.
 */
export class EvidenceSearch {
  readonly #store: Store;
  readonly #recentMessages: RecentLocalMessages;

  constructor(store: Store, recentMessages: RecentLocalMessages) {
    this.#store = store;
    this.#recentMessages = recentMessages;
  }

  /** Blocks do not count here: players often block first and report second. */
  async find(reporter: Session, channel: string, id: string): Promise<ReportedMessage[] | undefined> {
    if (isSpokenInScene(channel)) return this.#findNearby(reporter, id);
    const { keys, channels } = this.#store;
    if (channel === 'whisper')
      return this.#findIn([{ log: keys.player(reporter.id) }], channels.types.whisper, reporter, id);
    const { settings, belongs } = await channels.inspect(channel, [reporter.id]);
    const spans = await this.#spansOf(reporter, channel, belongs[0]!, settings.historyFromJoin);
    if (spans.length === 0) throw new Refusal('forbidden', `you are not in ${channel}`);
    return this.#findIn(spans, settings, reporter, id);
  }

  /** A member may report anything in the history that they can read. A former member may report only what they received. */
  async #spansOf(reporter: Session, channel: string, isMember: boolean, historyFromJoin: boolean): Promise<Span[]> {
    const { keys, rosters, players } = this.#store;
    const log = keys.channel(channel);
    if (channel === 'world') return [{ log }];
    const evidence = evidenceOf(log);
    const past = (await rosters.memberships.past(reporter.id)).filter((membership) => membership.channel === channel);
    const inEvidence = past.map(({ from, to }) => ({ log: evidence, from, to }));
    const inLog = past.map(({ from, to }) => ({ log, from, to }));
    if (!isMember) return [...inEvidence, ...inLog, ...inLog.map((span) => ({ ...span, fromEnd: true }))];
    const joinedAt = (await players.load(reporter.id)).record.channels.get(channel)?.cursor;
    const readable = historyFromJoin ? [...(joinedAt ? [{ log, from: joinedAt }] : []), ...inLog] : [{ log }];
    return [...readable, ...inEvidence, ...(joinedAt ? [{ log: evidence, from: joinedAt }] : [])];
  }

  async #findIn(
    spans: Span[],
    retention: Retention,
    reporter: Session,
    id: string,
  ): Promise<ReportedMessage[] | undefined> {
    let searched = 0;
    for (const { log, from = START_CURSOR, to, fromEnd } of spans) {
      const newestFirst: StoredMessage[] = [];
      reporter.connection.charge(PRICES.logRead);
      for await (const stored of messagesBefore(
        this.#store,
        log,
        retention,
        to && !fromEnd ? successorOf(to) : undefined,
      )) {
        const { message, authorOnly, cursor, bytes } = stored;
        reporter.connection.charge(PRICES.logEntry + PRICES.logByte * bytes);
        if (compareCursors(cursor, from) <= 0) break;
        const wanted = newestFirst[0] ? inConversation(newestFirst[0].message, message) : message.id === id;
        const sentAt = message.cursor!;
        const isInSpan = compareCursors(sentAt, from) > 0 && (!to || compareCursors(sentAt, to) <= 0);
        if (wanted && isInSpan && (!authorOnly || message.from === reporter.id)) newestFirst.push(stored);
        if (newestFirst.length > CONTEXT_MESSAGES || ++searched >= SEARCHED_MESSAGES) break;
      }
      if (newestFirst.length > 0) return newestFirst.reverse().map(copyOf);
      searched += MESSAGES_PER_READ;
      if (searched >= SEARCHED_MESSAGES) break;
    }
    return undefined;
  }

  /** The reporter may have heard it on another gateway, before reconnecting. */
  async #findNearby(reporter: Session, id: string): Promise<ReportedMessage[] | undefined> {
    const here = this.#recentMessages.find(id, reporter.player.idHash, CONTEXT_MESSAGES);
    const elsewhere = here ? [] : await callEveryGateway(this.#store, 'overheard', { id, player: reporter.id });
    const heard = here ?? elsewhere.find(({ answer }) => answer)?.answer;
    return heard ? this.#withTyped(heard) : undefined;
  }

  /** Adds the unfiltered text, which only the speaker's gateway has. A message's id starts with that gateway's id. */
  async #withTyped(messages: ReportedMessage[]): Promise<ReportedMessage[]> {
    const live = await this.#store.leases.live();
    return Promise.all(
      messages.map(async (message) => {
        const gateway = message.id.slice(0, NODE_ID_LENGTH);
        const typed =
          live.has(gateway) &&
          (await this.#store.rpc.call(gateway, GATEWAY_RPC, 'typed', message.id).catch(() => undefined));
        return typed ? { ...message, typed } : message;
      }),
    );
  }
}

/** Keeps the reporter's whispers with other players out of the report. */
function inConversation({ channel, from }: MessageEvent, earlier: MessageEvent): boolean {
  return channel !== 'whisper' || earlier.from === from || earlier.to === from;
}

function copyOf(stored: StoredMessage): ReportedMessage {
  const { shadow: _, ...copy } = moderatorCopy(stored);
  return copy;
}

function successorOf(cursor: string): string {
  const [epoch, sequence] = cursor.split('-');
  return `${epoch}-${Number(sequence) + 1}`;
}
