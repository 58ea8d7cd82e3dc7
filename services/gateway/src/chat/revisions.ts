import { quote, type Rate, REVISION_MS, Refusal } from '@earshot/protocol';
import type { Store } from '@earshot/store';
import { MAX_EDITS } from '@earshot/store/logs/revision-scripts';
import type { FoundMessage, RevisionError } from '@earshot/store/logs/revisions';
import { type EmitWebhook, webhookEmitter } from '@earshot/store/webhooks/emit';
import type { Logger } from 'pino';
import type { Feed } from '../logs/feed.ts';
import type { Subscriptions } from '../logs/subscriptions.ts';
import type { Handlers, OpOf } from '../sessions/handlers.ts';
import type { Session } from '../sessions/session.ts';
import type { Policy } from './policy.ts';
import { requireWhisperBytes, spendWhisperBytes } from './whisper-bytes.ts';

const DELETIONS: Rate = { burst: 30, perSecond: 1 };
/** The size of an `edited` event without its text. */
const EDIT_BYTES = 192;

/** The `edit` and `delete` ops. For a whisper they change the recipient's log first, so that a retry can finish. */
export class Revisions {
  readonly #store: Store;
  readonly #subscriptions: Subscriptions;
  readonly #policy: Policy;
  readonly #whisperBytes: Rate;
  readonly #emit: EmitWebhook;

  constructor(store: Store, subscriptions: Subscriptions, policy: Policy, whisperBytes: Rate, logger: Logger) {
    this.#store = store;
    this.#subscriptions = subscriptions;
    this.#policy = policy;
    this.#whisperBytes = whisperBytes;
    this.#emit = webhookEmitter(store, logger, 'traffic');
  }

  readonly handlers: Pick<Handlers, 'edit' | 'delete'> = {
    edit: (session, op) => this.#edit(session, op),
    delete: (session, op) => this.#delete(session, op),
  };

  async #edit(session: Session, { channel, id, text }: OpOf<'edit'>): Promise<void> {
    const { revisions } = this.#store;
    const { log, settings } = await this.#feedOf(session, channel);
    const found = visibleTo(session, id, await revisions.find(log, id));
    const { from, to, preset } = found.message;
    if (from !== session.id) throw new Refusal('forbidden', 'only its author may edit a message');
    // Players who may receive only presets would be sent the free text.
    if (preset !== undefined) throw new Refusal('forbidden', 'a preset cannot be edited');
    requireRecent(found);
    if (to !== undefined) requireWhisperBytes(session, this.#whisperBytes);
    const approved = await this.#policy.admit(session, { channel, text, to, edits: id }, settings);

    const theirs = approved.authorOnly ? undefined : await this.#recipientsCopy(found);
    const theirError = theirs && (await revisions.edit(theirs, settings, session.id, approved));
    // An author is not told of a block.
    if (theirError !== 'missing') await this.#check(theirError, session, found);
    await this.#check(await revisions.edit(found, settings, session.id, approved), session, found);
    const bytes = Buffer.byteLength(approved.text + (approved.typed ?? '')) + EDIT_BYTES;
    if (to !== undefined) spendWhisperBytes(session, this.#whisperBytes, bytes);
    if (approved.authorOnly || found.authorOnly) return;
    approved.onSent?.(id);
    const type = to === undefined ? 'message.edited' : 'whisper.edited';
    await this.#emit(type, { id, channel, from, to, text: approved.text });
  }

  async #delete(session: Session, { channel, id, cursor }: OpOf<'delete'>): Promise<void> {
    const { revisions } = this.#store;
    const { log, settings } = await this.#feedOf(session, channel);
    session.consume('delete', DELETIONS, 'too many deletions');
    const found = visibleTo(session, id, await revisions.find(log, id, cursor));
    if (found.message.from === session.id) {
      requireRecent(found);
      const theirs = await this.#recipientsCopy(found);
      if (theirs) await revisions.delete(theirs, settings, session.id);
    }
    await this.#check(await revisions.delete(found, settings, session.id), session, found);
    const player = channel === 'whisper' ? session.id : undefined;
    if (!found.authorOnly) await this.#emit('message.deleted', { id, channel, player, actor: session.id });
  }

  #feedOf(session: Session, channel: string): Feed | Promise<Feed> {
    const subscriptions = this.#subscriptions;
    return channel === 'whisper' ? subscriptions.mailboxOf(session) : subscriptions.requireFeed(session, channel);
  }

  async #recipientsCopy({ message: { id, from, to } }: FoundMessage): Promise<FoundMessage | undefined> {
    return to === undefined || to === from ? undefined : this.#store.revisions.find(this.#store.keys.player(to), id);
  }

  async #check(error: RevisionError | undefined, session: Session, { message }: FoundMessage): Promise<void> {
    const { channel, id } = message;
    if (error === 'missing') throw missing(id);
    if (error === 'outsider') throw new Refusal('forbidden', `you are not in ${channel}`);
    if (error === 'forbidden') throw new Refusal('forbidden', 'that message is not yours, nor from a lower rank');
    if (error === 'muted') throw await this.#store.rosters.roles.mutedRefusal(channel, session.id);
    if (error === 'edits') throw new Refusal('full', `a message can be edited ${MAX_EDITS} times`);
    if (error === 'full') throw new Refusal('full', 'that player has too many unread whispers');
  }
}

function visibleTo(session: Session, id: string, found: FoundMessage | undefined): FoundMessage {
  if (!found || (found.authorOnly && found.message.from !== session.id)) throw missing(id);
  return found;
}

function requireRecent({ ageMs }: FoundMessage): void {
  if (ageMs > REVISION_MS) throw new Refusal('forbidden', 'a message can be changed for only 15 minutes');
}

function missing(id: string): Refusal {
  return new Refusal('not_found', `there is no recent message ${quote(id)} on that channel`);
}
