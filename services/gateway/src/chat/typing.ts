import { type Rate, Refusal, type TypingEvent } from '@earshot/protocol';
import type { Store } from '@earshot/store';
import { isUnavailable } from '../errors.ts';
import type { Subscriptions } from '../logs/subscriptions.ts';
import type { Handlers } from '../sessions/handlers.ts';
import type { Session } from '../sessions/session.ts';

const RATE: Rate = { burst: 5, perSecond: 0.5 };

/** Clients send `typing` by themselves, so it must not give an invisible player away. Throws under an ordinary mute. */
function isUnseen({ player }: Session, channel: string): boolean {
  return player.checkMute(channel) === 'shadow' || player.isInvisible;
}

export function typingHandlers(store: Store, subscriptions: Subscriptions): Pick<Handlers, 'typing'> {
  async function inChannel(session: Session, channel: string): Promise<void> {
    const { settings } = await subscriptions.requireFeed(session, channel);
    if (settings.readOnly) throw new Refusal('forbidden', `${channel} is read-only`);
    if (isUnseen(session, channel) || channel === 'world') return;
    const reason = await store.typing.announce(channel, session.id);
    if (reason === 'muted') throw await store.rosters.roles.mutedRefusal(channel, session.id);
    if (reason) throw new Refusal('forbidden', `you are not in ${channel}`);
  }

  /** The answer is the same whether or not the other player exists, is online, or wants it. */
  async function toPlayer(session: Session, to: string): Promise<void> {
    if (subscriptions.mailboxOf(session).settings.readOnly) throw new Refusal('forbidden', 'whisper is read-only');
    if (isUnseen(session, 'whisper') || to === session.id) return;
    const [isReachable, receivesText] = await Promise.all([mayWhisper(session, to), store.typing.receivesText(to)]);
    const event: TypingEvent = { type: 'typing', channel: 'whisper', player: session.id };
    if (isReachable && receivesText) await store.presence.relay(to, event, { from: session.id });
  }

  async function mayWhisper(session: Session, to: string): Promise<boolean> {
    try {
      await store.mailboxes.requireContactable(to, session.id);
      return true;
    } catch (error) {
      if (isUnavailable(error) || !(error instanceof Refusal)) throw error;
      return false;
    }
  }

  return {
    typing(session, { channel, to }) {
      const isWhisper = to !== undefined;
      if (isWhisper ? channel !== undefined && channel !== 'whisper' : channel === undefined) {
        throw new Refusal('bad_request', 'give either channel or to');
      }
      if (session.player.rules.send !== 'text') throw new Refusal('forbidden', 'you may not send free text');
      session.consume('typing', RATE, 'too many typing notices');
      return isWhisper ? toPlayer(session, to.toWellFormed()) : inChannel(session, channel!);
    },
  };
}
