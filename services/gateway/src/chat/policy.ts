import {
  acceptData,
  acceptText,
  allowsChannel,
  allowsKind,
  type ChannelSettings,
  holdsText,
  quote,
  Refusal,
  type Settings,
  STATUS_BYTES,
} from '@earshot/protocol';
import { EVERY_CHANNEL } from '@earshot/store';
import { isUnavailable } from '../errors.ts';
import type { Session } from '../sessions/session.ts';
import { type Approved, type Draft, typedIfChanged } from './draft.ts';
import type { Hook } from './hook.ts';
import { findLink } from './links.ts';
import { MessageLimits, requireTokens } from './message-limits.ts';

type ChannelRules = Pick<ChannelSettings, 'readOnly' | 'slowMode'>;

export interface FilterSource {
  /**
   * Returns the text with listed words masked, or throws `rejected`. It adds to `flagged` the words that call for a
   * report. Undefined while no word is listed.
   */
  readonly apply: ((text: string, flagged?: string[]) => string) | undefined;
}

/** Called once a message with words or links that call for a report has been sent. */
export type OnFlagged = (author: Session, message: { channel: string; id: string }, flagged: string[]) => void;

/** The one gate for everything that a player supplies and others may see. */
export class Policy {
  readonly #filter: FilterSource;
  readonly #limits: Settings['limits'];
  readonly #presets: Settings['presets'];
  readonly #hook: Hook;
  readonly #links: Settings['links'];
  readonly #newAccounts: Settings['newAccounts'];
  readonly #messageLimits: MessageLimits;
  readonly #flagListeners: OnFlagged[] = [];

  constructor(
    settings: Pick<Settings, 'limits' | 'presets' | 'links' | 'newAccounts'>,
    filter: FilterSource,
    hook: Hook,
  ) {
    this.#filter = filter;
    this.#limits = settings.limits;
    this.#presets = settings.presets;
    this.#hook = hook;
    this.#links = settings.links;
    this.#newAccounts = settings.newAccounts;
    this.#messageLimits = new MessageLimits(settings);
  }

  /** Whether `admit` asks the studio's hook. */
  get asksHook(): boolean {
    return this.#hook.wants('message');
  }

  onFlagged(listener: OnFlagged): void {
    this.#flagListeners.push(listener);
  }

  /** Throws a `Refusal`, or returns what may be sent. It is a promise only when the studio's hook must be asked. */
  admit(session: Session, draft: Draft, rules?: ChannelRules): Approved | Promise<Approved> {
    const { preset } = draft;
    const text = this.#textOf(draft);
    const data = draft.data === undefined ? undefined : acceptData(draft.data, this.#limits.dataBytes);
    const kind = session.isServer ? 'system' : preset === undefined ? 'text' : 'preset';
    const { send } = session.player.rules;
    if (!allowsKind(send, kind)) {
      throw new Refusal('forbidden', send === 'none' ? 'you may not send messages' : 'you may send only presets');
    }
    const authorOnly = session.player.checkMute(draft.channel) === 'shadow';
    const approved: Approved = { kind, text, preset, data, typed: undefined, authorOnly };
    if (session.isServer) return approved;

    if (rules?.readOnly) throw new Refusal('forbidden', `${draft.channel} is read-only`);
    const rateRules = this.#messageLimits.rulesFor(session, draft, rules?.slowMode);
    const now = performance.now();
    requireTokens(session, rateRules, now);
    if (kind === 'text' && this.#screens(session)) this.#screenMessage(session, draft.channel, approved);
    for (const [bucket, rate] of rateRules) session.player.rateLimiter.spend(bucket, rate, now);
    if (!this.asksHook) return approved;
    return this.#hook.checkMessage(session, draft, approved).catch((error) => {
      if (isUnavailable(error)) this.refund(session, draft, rules);
      throw error;
    });
  }

  /** Throws a `Refusal`, or returns whether the invitation must only seem to be sent. */
  admitInvite(session: Session, channel: string, invitee: string): Promise<boolean> {
    this.limitSocial(session);
    return this.#hook.checkInvite(session, channel, invitee);
  }

  /** Throws a `Refusal` if a player who is not in the channel yet may not join it. */
  admitJoin(session: Session, channel: string): Promise<void> {
    this.limitSocial(session);
    return this.#hook.checkJoin(session, channel);
  }

  /** Throws a `Refusal`, or returns a status as filtered JSON, and whether it must only seem to be set. */
  admitStatus(session: Session, status: unknown): { json: string; hidden: boolean } {
    const json = acceptData(status, STATUS_BYTES, 'status');
    if (holdsText(json) && session.player.rules.send !== 'text') {
      throw new Refusal('forbidden', 'you may not send free text, so a status may hold no string or key');
    }
    const hidden = session.player.checkMute(EVERY_CHANNEL) === 'shadow';
    return { json: this.filterJson(session, json), hidden };
  }

  /** Joins, teams, invitations and reports all disturb others, and share one limit. */
  limitSocial(session: Session): void {
    session.consume('social', this.#limits.social, 'too many joins, invitations or reports');
    if (this.#messageLimits.isNewAccount(session)) {
      session.consume(
        'new:social',
        this.#newAccounts.social,
        'too many joins, invitations or reports for a new account',
      );
    }
  }

  /** Throws unless the player's rules allow this channel's type. */
  checkChannel(session: Session, channel: string): void {
    if (allowsChannel(session.player.rules, channel)) return;
    throw new Refusal('forbidden', `you may not be in channels such as ${quote(channel)}`);
  }

  /** Throws unless the player may give this name to something that others will see, such as a room. */
  checkName(session: Session, name: string): void {
    if (session.isServer) return;
    session.player.checkMute(EVERY_CHANNEL);
    if (session.player.rules.send !== 'text') {
      throw new Refusal('forbidden', 'you may not send free text, so you may join only a channel that exists');
    }
    if (this.#screen(session, name) !== name) {
      throw new Refusal('rejected', 'the name holds a word that is not allowed');
    }
  }

  /** Passes every string in a player's JSON, keys included, through the rule for links and the word filter. */
  filterJson(session: Session, json: string, flagged?: string[]): string {
    if (session.isServer || !this.#screens(session) || !holdsText(json)) return json;
    return JSON.stringify(mapStrings(JSON.parse(json), (text) => this.#screen(session, text, flagged)));
  }

  /** Gives back what an admitted message cost, when it could not be sent after all. */
  refund(session: Session, draft: Draft, rules?: ChannelRules): void {
    for (const [bucket, rate] of this.#messageLimits.rulesFor(session, draft, rules?.slowMode))
      session.player.rateLimiter.refund(bucket, rate);
  }

  #textOf({ text, preset, data }: Draft): string {
    if (preset === undefined) {
      if (text === undefined) throw new Refusal('bad_request', 'text is required, or preset');
      return acceptText(text, this.#limits.textLength);
    }
    if (text !== undefined || data !== undefined) throw new Refusal('bad_request', 'a preset takes no text or data');
    if (!Object.hasOwn(this.#presets, preset)) throw new Refusal('not_found', `there is no preset ${quote(preset)}`);
    return this.#presets[preset]!;
  }

  /** Whether `#screen` could change or refuse a text. */
  #screens(session: Session): boolean {
    return this.#filter.apply !== undefined || this.#linkAction(session) !== 'allow';
  }

  #screenMessage(session: Session, channel: string, approved: Approved): void {
    const { text, data } = approved;
    const flagged: string[] = [];
    approved.text = this.#screen(session, text, flagged);
    if (data !== undefined) approved.data = this.filterJson(session, data, flagged);
    approved.typed = typedIfChanged({ text, data }, approved);
    if (flagged.length === 0) return;
    approved.onSent = (id) => {
      for (const listener of this.#flagListeners) listener(session, { channel, id }, flagged);
    };
  }

  /** Applies the rule for links, and the word filter. */
  #screen(session: Session, text: string, flagged?: string[]): string {
    const action = this.#linkAction(session);
    const link = action === 'allow' ? undefined : findLink(text, this.#links.allow);
    if (link !== undefined) {
      // Only a message can be reported, so anything else is refused.
      if (action === 'reject' || !flagged)
        throw new Refusal('rejected', `links such as ${quote(link)} are not allowed`);
      flagged.push(link);
    }
    return this.#filter.apply?.(text, flagged) ?? text;
  }

  #linkAction(session: Session): Settings['links']['action'] {
    const { action } = this.#links;
    const isStricter = action !== 'reject' && this.#newAccounts.links !== 'allow';
    return isStricter && this.#messageLimits.isNewAccount(session) ? this.#newAccounts.links : action;
  }
}

function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [change(key), mapStrings(inner, change)]));
}
