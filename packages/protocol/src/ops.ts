import Type, { type Static } from 'typebox';
import { type ConversationResults, conversationOps, Partner } from './conversations.ts';
import type { MessageEvent } from './events.ts';
import { Channel, Cursor, Id, Key, op } from './fields.ts';
import { type FriendResults, friendOps } from './friends.ts';
import { type MemberRole, Password, roleOps, roomOps } from './member-ops.ts';
import { messageOps } from './message-ops.ts';
import { type SceneResults, sceneOps, serverOps } from './scene-ops.ts';

const speech = {
  text: Type.Optional(Type.String()),
  preset: Type.Optional(Id),
  data: Type.Optional(Type.Unknown()),
  key: Type.Optional(Key),
};
const pageSize = Type.Optional(Type.Integer({ minimum: 1, maximum: 1000 }));

export const connectionOps = {
  hello: op('Signs in. Must come first, within 10 s. Answered by a `welcome` event.', {
    token: Type.String(),
    resume: Type.Optional(Type.Record(Type.String(), Cursor, { maxProperties: 128 })),
    confirm: Type.Optional(Type.Boolean()),
    privateCloseCodes: Type.Optional(Type.Boolean()),
  }),
  confirm: op('Confirms that the game has your whispers up to this cursor, so they are not sent again.', {
    cursor: Cursor,
  }),
  ping: op('Does nothing. Its `ok` shows a client that cannot see WebSocket pings that the link is alive.', {}),
  refresh: op('Swaps in a new token for the same player.', { token: Type.String() }),
};

export const chatOps = {
  say: op('Speaks on a channel. `range` is for `local`, and is `say` by default. Give `text` or `preset`.', {
    channel: Channel,
    range: Type.Optional(Id),
    ...speech,
  }),
  whisper: op('Speaks to one player, found by id (`to`) or by `name` in any letter case.', {
    to: Type.Optional(Id),
    name: Type.Optional(Id),
    ...speech,
  }),
  join: op('Joins `world`, an open channel, or a room whose `password` you know.', {
    channel: Channel,
    password: Type.Optional(Password),
  }),
  leave: op('Leaves a channel. The owner of a player’s team or room hands it to another member.', { channel: Channel }),
  history: op('Reads the newest messages before a cursor, oldest first; 50 by default.', {
    channel: Channel,
    with: Type.Optional(Partner),
    before: Type.Optional(Cursor),
    limit: pageSize,
  }),
  members: op('Lists the members of one of your channels, by id.', {
    channel: Channel,
    after: Type.Optional(Id),
    limit: pageSize,
  }),
  block: op('Hides a player’s messages and invitations from you.', { player: Id }),
  unblock: op('Lifts a block.', { player: Id }),
  blocks: op('Lists whom you have blocked, by id.', { after: Type.Optional(Id) }),
  report: op('Reports a message that you received to the moderators.', {
    id: Id,
    channel: Channel,
    reason: Type.Optional(Type.String()),
  }),
};

export const teamOps = {
  createTeam: op('Forms a team that you lead. A player is in one such team at a time.', {}),
  invite: op(
    'Invites a player, by id or by name, to a channel that you own or moderate. The invitation lasts five minutes.',
    {
      channel: Channel,
      player: Type.Optional(Id),
      name: Type.Optional(Id),
    },
  ),
  accept: op('Accepts an invitation.', { channel: Channel }),
  decline: op('Declines an invitation.', { channel: Channel }),
  kick: op('Removes a member of lower rank, or voids an invitation.', {
    channel: Channel,
    player: Id,
  }),
  promote: op('Hands the lead to another member, as `setRole` with `owner` does.', { channel: Channel, player: Id }),
};

export const ops = {
  ...connectionOps,
  ...chatOps,
  ...conversationOps,
  ...messageOps,
  ...teamOps,
  ...roleOps,
  ...roomOps,
  ...friendOps,
  ...sceneOps,
  ...serverOps,
};
export type OpName = keyof typeof ops;
export type OpFields<Name extends OpName> = Static<(typeof ops)[Name]>;
export type Op = { [Name in OpName]: { op: Name; ref?: string | number } & OpFields<Name> }[OpName];

export interface Member {
  player: string;
  name: string;
  online: boolean;
}

interface Results extends FriendResults, ConversationResults, SceneResults {
  say: { id: string; cursor?: string };
  whisper: { id: string; online: boolean };
  join: { cursor: string };
  history: { messages: MessageEvent[]; next: string | null };
  members: { members: (Member & { role: MemberRole })[]; leader: string | null; next: string | null };
  blocks: { players: string[]; next: string | null };
  report: { report: string };
  createTeam: { channel: string; cursor: string };
  createRoom: { channel: string; cursor: string };
  accept: { cursor: string };
}

/** The fields of the `ok` that answers an op. */
export type OpResult<Name extends OpName> = Name extends keyof Results ? Results[Name] : Record<never, never>;
