import { type Addressee, connect, type EarshotError, type Player } from '@earshot/client';
import type { GuestLogin } from '../../index.ts';
import { fetchGuestLogin } from '../guest.ts';
import { Contacts } from './contacts.ts';
import type { Conversation } from './conversation.ts';
import { Conversations } from './conversations.ts';
import { Invitations } from './invitations.ts';
import { Names } from './names.ts';
import { channelName, errorText, MEMBER_CHANGES } from './wording.ts';

/** One connection of a guest and the state of its chat window. The game and the phone each have one. */
export class Chat {
  readonly login: GuestLogin;
  readonly player: Player;
  readonly names: Names;
  readonly conversations: Conversations;
  readonly contacts: Contacts;
  readonly invitations: Invitations;
  /** Whether the friends list covers the open conversation. */
  showsFriends = false;
  /** Why the connection is down, if it is. */
  connectionError: EarshotError | undefined;
  onChange: () => void = () => {};
  readonly changed = (): void => this.onChange();
  #notes = 0;

  constructor(login: GuestLogin) {
    const player = connect({ url: `ws://${location.host}`, token: async () => (await fetchGuestLogin(login)).token });
    this.login = login;
    this.player = player;
    this.names = new Names(player, this.changed);
    this.conversations = new Conversations(player, this.names, this.changed, login.isPhone ? [] : ['local', 'scene']);
    this.contacts = new Contacts(player, this.names, this.changed);
    this.invitations = new Invitations(player, this.conversations, this.changed);

    player.on('status', (status, reason) => {
      this.connectionError = reason;
      if (status === 'connected') this.attempt(() => this.contacts.load());
      this.changed();
    });
    player.on('error', (error) => player.status === 'connected' && this.#fail(error));
    player.on('left', ({ channel }) => this.note('You are no longer a member.', this.conversations.get(channel)));
    player.on('member', async ({ channel, player: id, change }) => {
      if (id === player.id || !MEMBER_CHANGES[change]) return;
      this.note(`${await this.names.fetch(id)} ${MEMBER_CHANGES[change]}.`, this.conversations.get(channel));
    });
  }

  /** Call it only in direct answer to a key or a click, so that the addressee never changes under the writer. */
  open(conversation: Conversation): void {
    this.conversations.open = conversation;
    this.showsFriends = false;
    this.changed();
  }

  titleOf({ channel, partner }: Conversation): string {
    if (partner === undefined) return channelName(channel);
    return typeof partner === 'string' ? this.names.of(partner) : (partner?.name ?? 'System');
  }

  /** Runs something that the player asked for. If it fails, the open conversation says why. */
  async attempt(action: () => unknown): Promise<boolean> {
    try {
      await action();
      return true;
    } catch (error) {
      this.#fail(error as Error);
      return false;
    }
  }

  note(note: string, conversation: Conversation = this.conversations.open, isError = false): void {
    conversation.add({ id: `note ${this.#notes++}`, at: Date.now(), note, isError });
  }

  async whisper(conversation: Conversation, text: string): Promise<void> {
    const { partner } = conversation;
    if (!partner) throw new Error('the system takes no replies');
    const { id, online } = await this.player.whisper(partner, text);
    const found = typeof partner === 'string' ? conversation : await this.#switchToId(conversation, id);
    if (!online) this.note(`${this.titleOf(conversation)} is offline, and will get it later.`, found);
  }

  /** Invites to the open team or room, or else to the player's team. */
  async invite(whom: Addressee): Promise<void> {
    const { open, team } = this.conversations;
    const group = open.isGroup && this.player.channels.has(open.channel) ? open : team;
    await this.invitations.send(whom, group?.channel);
    this.note(`You invited ${this.#nameOf(whom)} to ${group && group !== team ? this.titleOf(group) : 'your team'}.`);
  }

  async befriend(whom: Addressee): Promise<void> {
    const { state } = await this.player.befriend(whom);
    if (state === 'sent') this.note(`You asked ${this.#nameOf(whom)} to be your friend.`);
    await this.contacts.load();
  }

  async setBlocked(id: string, isBlocked: boolean): Promise<void> {
    await (isBlocked ? this.player.block(id) : this.player.unblock(id));
    this.conversations.reload();
    await this.contacts.load();
    this.note(`You ${isBlocked ? 'blocked' : 'unblocked'} ${this.names.of(id)}.`);
  }

  async listMembers({ channel }: Conversation): Promise<void> {
    const { members } = await this.player.members(channel);
    const entries = members.map(
      ({ name, role, online }) => `${name}${role !== 'member' ? ` (${role})` : online ? '' : ' (offline)'}`,
    );
    this.note(`Members: ${entries.join(', ')}.`);
  }

  /** After a whisper by name, moves the conversation to the id of the player whom it reached. */
  async #switchToId(named: Conversation, messageId: string): Promise<Conversation> {
    const { messages } = await this.player.history('whisper').catch(() => ({ messages: [] }));
    const to = messages.find(({ id }) => id === messageId)?.to;
    if (!to) return named;
    await this.names.fetch(to);
    const found = this.conversations.get('whisper', to);
    found.draft = named.draft || found.draft;
    named.draft = '';
    if (this.conversations.open === named) this.conversations.open = found;
    this.changed();
    return found;
  }

  #nameOf(whom: Addressee): string {
    return typeof whom === 'string' ? this.names.of(whom) : whom.name;
  }

  #fail(error: Error): void {
    this.note(errorText(error), this.conversations.open, true);
  }
}
