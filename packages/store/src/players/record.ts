import { type GivenRules, START_CURSOR } from '@earshot/protocol';

export interface Sanction {
  /** When it ends, in ms since 1970, or null if it is permanent. Readers check this time, so no job has to end it. */
  until: number | null;
  reason?: string;
  /** For a mute: the player is not told, and only they see their messages. */
  shadow?: boolean;
}

export interface Invitation {
  from: string;
  name: string;
  expiresAt: number;
}

/** A hint that the player was added to a channel. The channel's roster is the source of truth. */
export interface MembershipHint {
  rev: number;
  /** The channel's head at that moment; empty while the addition is under way. */
  cursor: string;
}

/** For each rate limit, when its bucket is full again, in ms since 1970 by Redis's clock. */
export type BucketState = Record<string, number>;

/** One of a player's places to connect from: the main one, or a companion. */
export interface Device {
  /** Undefined for the main device. */
  companion: string | undefined;
  /** That of its newest connection, or 0. */
  generation: number;
  /** Set while it is connected. */
  gateway: string | undefined;
  /** Its newest generation that has ended and stored its rate limits in `debts`. */
  released: number;
  /** The last whisper that it is known to have received. */
  delivered: string;
}

export type ConnectedDevice = Device & { gateway: string };

/**
 * A player's hash. Each property is the field of the same name, except the maps, whose fields are `mute:<channel>`
 * (`mute:*` for all), `in:<channel>` and `invite:<channel>`.
 */
export interface PlayerRecord {
  name: string | undefined;
  seenAt: number | undefined;
  /** Counts up with each connection, so that an old one's clean-up cannot remove a newer one. */
  generation: number;
  /** Set while any connection is open. It is the main connection's, if there is one. */
  gateway: string | undefined;
  /** The main device comes first. */
  devices: Device[];
  /** Connections up to this generation are to be closed. */
  kicked: number;
  /** Tokens issued before this time, in ms since 1970, are revoked. */
  revokedAt: number;
  ban: Sanction | undefined;
  /** The rules that the admin has set. */
  rules: GivenRules | undefined;
  /** The rules in the player's latest token. They also apply while the player is offline. */
  tokenRules: GivenRules | undefined;
  /** What the player has chosen with `setStatus`. */
  status: unknown;
  invisible: boolean;
  contact: GivenRules['contact'];
  friendCount: number;
  /** Whether the player's friends were last told that they are online. */
  shownToFriends: boolean;
  /** The player's friends, only under the rule `contact: friends`. They are stored beside the hash. */
  allowedFriends: string[] | undefined;
  mutes: Map<string, Sanction>;
  channels: Map<string, MembershipHint>;
  invitations: Map<string, Invitation>;
  debts: BucketState;
  /** The owner token of the game server that has placed the player. See `PlacementOwners`. */
  placement: string | undefined;
  head: string;
  rev: number;
  /** The last whisper that any of the player's devices is known to have received. */
  delivered: string;
}

export const EVERY_CHANNEL = '*';

export function inForce(sanction: Sanction | undefined, now: number): boolean {
  return sanction !== undefined && (sanction.until === null || sanction.until > now);
}

export function deviceOf({ devices }: PlayerRecord, companion: string | undefined): Device | undefined {
  return devices.find((device) => device.companion === companion);
}

/** The devices that are connected. With `live`, those on dead gateways are left out before they have been swept. */
export function connectionsOf({ devices }: PlayerRecord, live?: Set<string>): ConnectedDevice[] {
  return devices.filter(
    (device): device is ConnectedDevice => device.gateway !== undefined && (live?.has(device.gateway) ?? true),
  );
}

/** See `DEVICES_LUA` for how they are stored. */
function parseDevices(fields: Map<string, string>): Device[] {
  const parse = (name: string, get: (field: string) => string | undefined): Device => ({
    companion: name || undefined,
    generation: Number(get('generation') ?? 0),
    gateway: get('gateway'),
    released: Number(get('released') ?? 0),
    delivered: get('delivered') ?? START_CURSOR,
  });
  if (!fields.has('devices')) return [parse('', (field) => fields.get(field))];
  const stored: Record<string, Record<string, string>> = JSON.parse(fields.get('devices')!);
  return Object.keys(stored)
    .sort()
    .map((name) => parse(name, (field) => stored[name]![field]));
}

/** Builds a record from a flat list of fields and values. */
export function parsePlayerRecord(flat: string[]): PlayerRecord {
  const fields = new Map<string, string>();
  for (let at = 0; at < flat.length; at += 2) fields.set(flat[at]!, flat[at + 1]!);
  const json = <Value>(field: string): Value | undefined =>
    fields.has(field) ? JSON.parse(fields.get(field)!) : undefined;
  const group = <Value>(prefix: string): Map<string, Value> => {
    const found = new Map<string, Value>();
    for (const field of fields.keys())
      if (field.startsWith(prefix)) found.set(field.slice(prefix.length), json(field)!);
    return found;
  };
  return {
    name: fields.get('name'),
    seenAt: json('seenAt'),
    generation: json('generation') ?? 0,
    gateway: fields.get('gateway'),
    devices: parseDevices(fields),
    kicked: json('kicked') ?? 0,
    revokedAt: json('revokedAt') ?? 0,
    ban: json('ban'),
    rules: json('rules'),
    tokenRules: json('tokenRules'),
    status: json('status'),
    invisible: fields.has('invisible'),
    contact: json('contact'),
    friendCount: json('friendCount') ?? 0,
    shownToFriends: fields.has('shownToFriends'),
    allowedFriends: json('allowedFriends'),
    mutes: group('mute:'),
    channels: group('in:'),
    invitations: group('invite:'),
    debts: json('debts') ?? {},
    placement: fields.get('placement'),
    head: fields.get('head') ?? START_CURSOR,
    rev: json('rev') ?? 0,
    delivered: fields.get('delivered') ?? START_CURSOR,
  };
}
