import Type, { type Static } from 'typebox';
import type { Rules } from './rules.ts';

export const HOOK_KINDS = ['message', 'invite', 'join'] as const;
export type HookKind = (typeof HOOK_KINDS)[number];

/** The fields about the acting player in every request to the hook. The place is absent outside a scene. */
export interface HookPlayer {
  from: string;
  name: string;
  rules: Rules;
  scene?: string | undefined;
  line?: number | undefined;
  pos?: [number, number, number] | undefined;
}

/** What the gateway posts to the studio's backend before a player's message is sent. */
export interface HookQuestion extends HookPlayer {
  kind: 'message';
  channel: string;
  /** The text after the word filter, which also masks `data`. */
  text: string;
  /** What the player typed, if the word filter changed it. */
  typed?: string | undefined;
  /** For an edit: the id of the message whose text this replaces. */
  edits?: string | undefined;
  preset?: string | undefined;
  data?: unknown;
  to?: string | undefined;
  range?: string | undefined;
}

/** What it posts before a player invites `to` to a channel, or joins one. */
export interface HookMembershipQuestion extends HookPlayer {
  kind: 'invite' | 'join';
  channel: string;
  to?: string | undefined;
}

export const HookAction = Type.Object({ action: Type.Enum(['allow', 'rewrite', 'shadow', 'refuse']) });

const data = Type.Optional(Type.Unknown());

export const HookAnswer = Type.Union([
  Type.Object({ action: Type.Literal('allow'), data }),
  Type.Object({ action: Type.Literal('rewrite'), text: Type.String(), data }),
  Type.Object({ action: Type.Literal('shadow') }),
  Type.Object({ action: Type.Literal('refuse'), reason: Type.Optional(Type.String()) }),
]);
export type HookAnswer = Static<typeof HookAnswer>;
