import Type from 'typebox';
import { Channel, Cursor, Id, op } from './fields.ts';

/** How long an author may edit or delete a message. */
export const REVISION_MS = 900_000;

export const messageOps = {
  typing: op('Says that you are typing, on a `channel` or `to` a player. Repeat it every 3 s while you type.', {
    channel: Type.Optional(Channel),
    to: Type.Optional(Id),
  }),
  edit: op('Replaces the text of your message on a logged channel, within 15 minutes.', {
    channel: Channel,
    id: Id,
    text: Type.String(),
  }),
  delete: op(
    'Deletes your message within 15 minutes, or that of a member of lower rank. An older one needs its `cursor`.',
    { channel: Channel, id: Id, cursor: Type.Optional(Cursor) },
  ),
};

/** An author replaced the text of the message with this id. */
export interface EditedEvent {
  type: 'edited';
  /** The cursor of the message itself. */
  messageCursor: string;
  channel: string;
  id: string;
  from: string;
  text: string;
  at: number;
  cursor: string;
}

/** Not stored, and may be lost. `channel` is `whisper` if the player is typing to this one. */
export interface TypingEvent {
  type: 'typing';
  channel: string;
  player: string;
}
