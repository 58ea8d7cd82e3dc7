import { cleanText, type OpResult, quote, type Rate, Refusal } from '@earshot/protocol';
import type { Report, ReportedMessage } from '@earshot/protocol/rest';
import type { Store } from '@earshot/store';
import { Reports, reportEvent } from '@earshot/store/moderation/reports';
import { type EmitWebhook, webhookEmitter } from '@earshot/store/webhooks/emit';
import type { Logger } from 'pino';
import type { Policy } from '../chat/policy.ts';
import type { RecentLocalMessages } from '../chat/recent-local-messages.ts';
import { logUnlessUnavailable } from '../errors.ts';
import type { OpOf } from '../sessions/handlers.ts';
import type { Session } from '../sessions/session.ts';
import { rateLimited } from '../transport/rate-limiter.ts';
import { EvidenceSearch } from './evidence-search.ts';

const REASON_LENGTH = 500;
const CONTEXT_BYTES = 8192;
/** Limits searches that lead to no report, because each may read thousands of messages. */
const FAILED_REPORT_RATE: Rate = { burst: 5, perSecond: 1 / 60 };
/** One author's flagged messages must neither fill the queue nor cost many searches. */
const FLAGGED_REPORT_RATE: Rate = { burst: 3, perSecond: 1 / 60 };

interface Evidence {
  message: ReportedMessage;
  context: ReportedMessage[];
}

/** Files reports, for players and for flagged messages. Everything in a report but the reason is the server's own record. */
export class Reporting {
  readonly #store: Store;
  readonly #policy: Policy;
  readonly #reports: Reports;
  readonly #search: EvidenceSearch;
  readonly #emitWebhook: EmitWebhook;

  constructor(store: Store, policy: Policy, recentMessages: RecentLocalMessages, logger: Logger) {
    this.#store = store;
    this.#policy = policy;
    this.#reports = new Reports(store);
    this.#search = new EvidenceSearch(store, recentMessages);
    this.#emitWebhook = webhookEmitter(store, logger);
    policy.onFlagged((author, message, flagged) => {
      this.#reportFlagged(author, message, flagged).catch(
        logUnlessUnavailable(logger, 'could not report a flagged message'),
      );
    });
  }

  async report(reporter: Session, op: OpOf<'report'>): Promise<OpResult<'report'>> {
    const reason = acceptReason(op.reason ?? '');
    this.#policy.limitSocial(reporter);
    const id = Reports.idOf(reporter.id, op.id);
    if (await this.#reports.find(id)) return { report: id };
    await this.#reports.requireRoom(reporter.id);

    await this.#file(
      { id, reporter: reporter.id, reporterName: reporter.name, reason },
      await this.#findEvidence(reporter, op),
    );
    return { report: id };
  }

  /** The author has been sent their own message, so it is found as if they had reported it. */
  async #reportFlagged(
    author: Session,
    { channel, id }: { channel: string; id: string },
    flagged: string[],
  ): Promise<void> {
    if (
      author.player.rateLimiter.take('flagged', FLAGGED_REPORT_RATE) > 0 ||
      !(await this.#reports.hasRoomForFlag(author.id))
    )
      return;
    const found = await this.#search.find(author, channel, id);
    if (!found) return;
    const reason = [...`Flagged: ${[...new Set(flagged)].join(', ')}`].slice(0, REASON_LENGTH).join('');
    const { evidence } = await this.#evidenceOf(found);
    await this.#file(
      { id: Reports.idOf('', id), reporter: null, reporterName: null, reason },
      { player: author.id, ...evidence },
    );
  }

  async #file(
    filing: Pick<Report, 'id' | 'reporter' | 'reporterName' | 'reason'>,
    evidence: Evidence & { player: string },
  ): Promise<void> {
    const { channel } = evidence.message;
    const report: Report = { ...filing, at: Date.now(), status: 'open', channel, ...evidence, resolution: null };
    if (await this.#reports.file(report)) await this.#emitWebhook('report.created', reportEvent(report));
  }

  /** An author without a record is a game server's entity, or a player whose erasure must not be undone here. */
  async #evidenceOf(found: ReportedMessage[]): Promise<{ evidence: Evidence; players: Set<string> }> {
    const players = await this.#store.players.known(found.flatMap(({ from }) => from ?? []));
    const context = found.slice(0, -1).filter(({ from }) => from === null || players.has(from));
    return { evidence: { message: found.at(-1)!, context: fitContext(context) }, players };
  }

  async #findEvidence(reporter: Session, { id, channel }: OpOf<'report'>): Promise<Evidence & { player: string }> {
    const wait = reporter.player.rateLimiter.wait('misreport', FAILED_REPORT_RATE);
    if (wait > 0) throw rateLimited('too many reports of messages that cannot be reported', wait);
    const miss = (code: 'not_found' | 'bad_request', cause: string): Refusal => {
      reporter.player.rateLimiter.spend('misreport', FAILED_REPORT_RATE);
      return new Refusal(code, cause);
    };
    const found = await this.#search.find(reporter, channel, id);
    if (!found) throw miss('not_found', 'you received no such message on that channel, or it is too old');

    const { evidence, players } = await this.#evidenceOf(found);
    const { from } = evidence.message;
    if (from === null || from === reporter.id)
      throw miss('bad_request', 'only another player’s message can be reported');
    if (!players.has(from)) {
      throw miss('bad_request', `${quote(from)} is not a player, and only a player’s message can be reported`);
    }
    return { player: from, ...evidence };
  }
}

/** The newest messages that fit, without their `data`. */
function fitContext(messages: ReportedMessage[]): ReportedMessage[] {
  const context = messages.map(({ data: _, ...message }) => message);
  while (Buffer.byteLength(JSON.stringify(context)) > CONTEXT_BYTES) context.shift();
  return context;
}

function acceptReason(given: string): string | null {
  const reason = cleanText(given);
  if ([...reason].length <= REASON_LENGTH) return reason || null;
  throw new Refusal('too_long', `reason may have at most ${REASON_LENGTH} characters`);
}
