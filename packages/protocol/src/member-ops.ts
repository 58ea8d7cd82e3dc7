import Type from 'typebox';
import { Channel, Id, op } from './fields.ts';

/** A member's roles in a channel, from the lowest rank to the highest. */
export const MEMBER_ROLES = ['member', 'moderator', 'owner'] as const;
export type MemberRole = (typeof MEMBER_ROLES)[number];
export const MemberRole = Type.Enum(MEMBER_ROLES);

export const Password = Type.String({ minLength: 1, maxLength: 128 });

export const roleOps = {
  setRole: op('Gives a role in a channel that you own. Naming another `owner` makes you a member.', {
    channel: Channel,
    player: Id,
    role: MemberRole,
  }),
  muteMember: op('Mutes a member of lower rank in this channel alone, for up to 30 days. 0 seconds lifts it.', {
    channel: Channel,
    player: Id,
    seconds: Type.Integer({ minimum: 0, maximum: 30 * 86_400 }),
  }),
};

export const roomOps = {
  createRoom: op('Makes a room that you own. Others enter by invitation, or with its `password` if it has one.', {
    name: Type.String({ minLength: 1, maxLength: 64 }),
    password: Type.Optional(Password),
  }),
  setPassword: op('Changes the password of a room that you own. Without `password`, others need an invitation.', {
    channel: Channel,
    password: Type.Optional(Password),
  }),
};
