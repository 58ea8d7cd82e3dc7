import { compareCursors, isSpokenInScene, Refusal, START_CURSOR } from '@earshot/protocol';
import type { ConversationId, Store } from '@earshot/store';
import { checkPartner, whispersWith } from '../chat/whisper-history.ts';
import type { Subscriptions } from '../logs/subscriptions.ts';
import type { Handler } from '../sessions/handlers.ts';
import type { Session } from '../sessions/session.ts';

/** The `markRead` op. */
export function markReadHandler(store: Store, subscriptions: Subscriptions): Handler<'markRead'> {
  /**
   * Cuts a cursor back to what the log holds, so that a marker never covers a message that is still to come. Entries
   * written after a wipe or a failover have a later epoch, so no older marker covers them either.
   */
  async function clampToLog(
    session: Session,
    { channel, with: partner }: ConversationId,
    cursor: string,
  ): Promise<string> {
    const mailbox = subscriptions.mailboxOf(session);
    if (partner !== undefined) {
      const rows = await whispersWith(store, session, mailbox, partner);
      return rows.find((row) => compareCursors(row.cursor, cursor) <= 0)?.cursor ?? START_CURSOR;
    }
    const { log } = channel === 'whisper' ? mailbox : await subscriptions.requireFeed(session, channel);
    const { head } = await store.logs.position(log);
    return compareCursors(cursor, head) < 0 ? cursor : head;
  }

  return async (session, { channel, with: partner, cursor: wanted }) => {
    if (isSpokenInScene(channel)) throw new Refusal('bad_request', `${channel} chat has no read marker`);
    checkPartner(channel, partner);
    const id = { channel, ...(partner !== undefined && { with: partner }) };
    const { cursor, hasMoved } = await store.readMarkers.move(session.id, id, await clampToLog(session, id, wanted));
    if (hasMoved)
      await store.presence.relay(session.id, { type: 'read', ...id, cursor }, { except: session.generation });
    return { cursor };
  };
}
