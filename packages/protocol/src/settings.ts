import Type, { type Static } from 'typebox';
import { Default } from 'typebox/value';
import { checkChannelSettings, fixedSettings } from './channel-rules.ts';
import { checker } from './check.ts';
import { Refusal } from './codes.ts';
import { HOOK_KINDS } from './hook.ts';
import { checkInteriors, checkTotalPoints } from './interiors.ts';
import { isMap } from './is-map.ts';
import { KEY_ROLES } from './roles.ts';
import { Name, SceneSettings } from './scene-settings.ts';
import { section } from './section.ts';

const text = (description: string, options: Type.TStringOptions = {}): Type.TOptional<Type.TString> =>
  Type.Optional(Type.String({ minLength: 1, description, ...options }));
const secret = (description: string): Type.TOptional<Type.TString> => text(description, { minLength: 32 });
const whole = (description: string, value: number, minimum: number, maximum: number): Type.TInteger =>
  Type.Integer({ minimum, maximum, default: value, description });
const flag = (description: string, value: boolean): Type.TBoolean => Type.Boolean({ default: value, description });
const claim = (description: string, name: string): Type.TString =>
  Type.String({ minLength: 1, default: name, description });
const addresses = (description: string): Type.TArray<Type.TString> =>
  Type.Array(Type.String({ pattern: '^.+:\\d{1,5}$', title: '`host:port`' }), { default: [], description });
const linkAction = (description: string, value: string): Type.TEnum<['allow', 'report', 'reject']> =>
  Type.Enum(['allow', 'report', 'reject'], { default: value, description });
const httpUrl = { pattern: '^https?://.+', title: 'an http or https URL' };

const rate = (description: string, burst: number, perSecond: number): Type.TObject<Record<keyof Rate, Type.TNumber>> =>
  section(
    {
      burst: Type.Number({ minimum: 1, default: burst }),
      perSecond: Type.Number({ exclusiveMinimum: 0, default: perSecond }),
    },
    description,
  );

export interface Rate {
  burst: number;
  perSecond: number;
}

export const ChannelSettings = section({
  join: Type.Enum(['open', 'members'], {
    default: 'members',
    description: 'Whether players may join by themselves, or only when added.',
  }),
  history: whole('How many messages the log keeps, for history and for resuming.', 200, 1, 100_000),
  retentionDays: Type.Number({ minimum: 0, default: 0, description: 'Older messages are removed; 0 keeps them.' }),
  maxMembers: whole('The most members; 0 is no limit.', 0, 0, 1_000_000),
  slowMode: Type.Number({ minimum: 0, default: 0, description: 'Seconds that a player waits between messages.' }),
  readOnly: flag('Only the system may speak.', false),
  presence: flag('Members are told when other members come online or go offline.', true),
  historyFromJoin: flag('Members cannot read what was said before they joined.', false),
});
export type ChannelSettings = Static<typeof ChannelSettings>;

export const ChannelTypeName = Type.String({
  pattern: '^(?!(cell|local)$)[a-z][a-z0-9_-]{0,31}$',
  title: 'a lower-case name, not cell or local',
});

const BUILT_IN_CHANNELS = {
  world: { ...fixedSettings('world'), history: 1000 },
  whisper: { ...fixedSettings('whisper'), history: 1000, retentionDays: 7 },
  team: { history: 200, maxMembers: 40 },
  guild: { history: 1000 },
  room: { join: 'open', history: 200, presence: false },
};

export const Settings = section({
  host: Type.String({ minLength: 1, default: '127.0.0.1', description: 'Where the gateway listens.' }),
  port: whole('The gateway’s port.', 4700, 0, 65535),
  gateways: Type.Union(
    [
      Type.Integer({ minimum: 1, maximum: 256 }),
      Type.Unsafe<'auto'>(Type.String({ pattern: '^auto$', title: 'a whole number or auto' })),
    ],
    {
      default: 1,
      description: 'Gateways that share `port`, each in a process of its own, or `auto` for one per core.',
    },
  ),
  adminHost: Type.String({ minLength: 1, default: '127.0.0.1', description: 'Where the admin listens.' }),
  adminPort: whole('The admin’s port.', 4701, 0, 65535),
  metricsPort: Type.Optional(
    Type.Integer({ minimum: 0, maximum: 65535, description: 'Serves `/metrics` without a key, on `adminHost`.' }),
  ),
  namespace: Type.String({
    pattern: '^[\\w.-]{1,64}$',
    title: 'up to 64 of A-Z, a-z, 0-9, `_`, `.` and `-`',
    default: 'earshot',
    description: 'The prefix of every Redis key and topic, so that deployments can share a Redis.',
  }),
  dataDir: Type.String({ minLength: 1, default: '.earshot', description: 'Holds the private Redis and dev secrets.' }),
  logLevel: Type.Enum(['debug', 'info', 'warn', 'error', 'silent'], {
    default: 'info',
    description: 'The lowest level that is logged.',
  }),
  trustedProxies: Type.Array(Type.String({ minLength: 1 }), {
    default: [],
    description: 'Addresses or CIDR ranges whose `X-Forwarded-For` names the client.',
  }),
  redis: section({
    url: text('`redis://` or `rediss://` URL, or a socket’s path. Without it, a private Redis is started.'),
    caFile: text('A PEM file of the authorities that sign the servers’ TLS certificates.'),
    serverName: text('The host name that the servers’ TLS certificates must cover, in place of the host dialled.'),
    cluster: flag('The URL is one node of a Redis Cluster.', false),
    sentinel: text('The primary’s name. The URL then gives one Sentinel’s address and the primary’s password.'),
    sentinelPassword: text('The Sentinels’ own password.'),
    nodes: addresses('More Cluster nodes or Sentinels to try.'),
    minReplicas: whole('A logged message is acknowledged only once this many replicas have it.', 0, 0, 16),
  }),
  tokens: section({
    secret: secret('Verifies HS256 tokens.'),
    publicKey: text('Verifies RSA, ECDSA or Ed25519 tokens: the key in PEM form.'),
    jwksUrl: text('Where to fetch public keys.', httpUrl),
    issuer: text('If set, tokens must have this `iss`.'),
    audience: text('If set, tokens must have this `aud`. `jwksUrl` needs it, or `ownKeys`.'),
    ownKeys: flag('The public keys sign tokens for this game alone, so no `audience` is needed.', false),
    allowPersonalIds: flag('Accepts e-mail addresses and phone numbers as ids, which other players see.', false),
    claims: section({
      id: claim('The claim that holds the player’s id.', 'sub'),
      name: claim('The claim that holds the name that others see.', 'name'),
      scenes: claim('The claim that holds the granted scenes.', 'scenes'),
      role: claim('The claim that holds `server` for a game server.', 'role'),
      rules: claim('The claim that holds the player’s rules.', 'rules'),
      companion: claim('The claim that holds a companion’s device name.', 'companion'),
      createdAt: claim('The claim that holds when the account was made.', 'createdAt'),
    }),
  }),
  adminKey: secret('Gives full access to the admin, under the name `admin`.'),
  adminKeys: Type.Array(
    section({
      name: Name,
      key: Type.String({ minLength: 32 }),
      role: Type.Optional(Type.Enum(KEY_ROLES)),
      readOnly: flag('The same as the role `read-only`.', false),
    }),
    {
      default: [],
      description: 'More keys, each `{name, key, role}`. The role is `full` (the default), `moderator` or `read-only`.',
    },
  ),
  scenes: Type.Record(Type.String(), SceneSettings, { propertyNames: Name }),
  channels: Type.Record(Type.String(), ChannelSettings, { propertyNames: ChannelTypeName }),
  presets: Type.Record(Type.String(), Type.String({ minLength: 1, maxLength: 2000 }), {
    propertyNames: Name,
    default: {},
    description: 'Texts by name, which a player can send as `preset`.',
  }),
  playerTeams: flag('Players may form teams themselves.', true),
  playerRooms: whole('How many rooms a player may make and own; 0 turns `createRoom` off.', 5, 0, 64),
  limits: section({
    say: rate('A player’s messages to any channel but `world`.', 5, 1),
    world: rate('A player’s messages to `world`.', 2, 0.1),
    scene: rate('A player’s messages to `scene`, which count against `say` too.', 10, 0.1),
    social: rate(
      'A player’s joins, new teams and rooms, invitations, friend requests, promotions and reports.',
      30,
      0.5,
    ),
    ops: rate('All of a player’s ops.', 120, 60),
    signIn: rate('A player’s sign-ins, on all gateways together.', 20, 0.5),
    connect: rate('New connections from one client address.', 200, 50),
    whisperBytes: rate('Bytes that a player’s whispers make Redis hold, both copies counted.', 2 ** 21, 24),
    textLength: whole('Code points in a message.', 500, 1, 2000),
    dataBytes: whole('Bytes of JSON in a message’s `data`.', 2048, 0, 4096),
    repeats: whole(
      'How many times a player may send nearly the same text, before waiting 30 s for each more; 0 is no limit.',
      5,
      0,
      1000,
    ),
    blocks: whole('Players that one player may block.', 1000, 0, 10_000),
    reportBytes: whole(
      'Memory in which a gateway keeps local messages, so that they can be reported.',
      2 ** 25,
      2 ** 19,
      2 ** 32,
    ),
    strangers: whole('Sockets on a gateway that have not yet said `hello`.', 10_000, 1, 1_000_000),
  }),
  delivery: section({
    maxDelayMs: whole('The longest that a busy gateway holds events back to write them together.', 70, 0, 1000),
    outboxBytes: whole('How far a player may fall behind before being closed as too slow.', 2 ** 20, 2 ** 16, 2 ** 30),
    compression: flag('Offers permessage-deflate.', false),
    pingSeconds: Type.Number({
      minimum: 0.1,
      maximum: 3600,
      default: 25,
      description: 'How often a silent client is pinged. One that stays silent as long again is dropped.',
    }),
    drainSeconds: Type.Number({
      minimum: 0,
      maximum: 600,
      default: 3,
      description: 'The longest time over which a stopping gateway spreads its closes.',
    }),
  }),
  links: section({
    action: linkAction('What to do with a player’s text that holds a link.', 'allow'),
    allow: Type.Array(
      Type.String({ pattern: '^[^\\s/:*.]+(\\.[^\\s/:*.]+)+$', title: 'a domain, such as `example.com`' }),
      {
        default: [],
        maxItems: 1000,
        description: 'Domains that are always allowed, with their subdomains.',
      },
    ),
  }),
  newAccounts: section({
    hours: whole('How long after its token’s `createdAt` an account is new.', 24, 0, 8760),
    say: rate('A new account’s messages to any channel but `world` and `scene`.', 5, 0.3),
    world: rate('A new account’s messages to `world` and `scene`.', 1, 0.02),
    social: rate('A new account’s joins, invitations, friend requests and reports.', 15, 0.05),
    links: linkAction('What to do with a new account’s link, if it is stricter than `links.action`.', 'reject'),
  }),
  hook: section({
    url: text('Your backend’s URL, which is asked to allow, rewrite, shadow or refuse what players do.', httpUrl),
    kinds: Type.Array(Type.Enum(HOOK_KINDS), {
      default: ['message'],
      description: 'What the hook is asked about: `message`, `invite` or `join`.',
    }),
    secret: text('Signs the hook’s requests as Standard Webhooks: `whsec_` and base64.', {
      pattern: '^whsec_[A-Za-z0-9+/]{32,}={0,2}$',
      title: '`whsec_` and at least 24 bytes in base64',
    }),
    timeoutMs: whole('How long the backend has to answer.', 1000, 10, 10_000),
    onFailure: Type.Enum(['refuse', 'allow'], {
      default: 'refuse',
      description: 'What to do if the hook does not answer.',
    }),
  }),
});
export type Settings = Static<typeof Settings> & { channels: Record<keyof typeof BUILT_IN_CHANNELS, ChannelSettings> };

const checkSettings = checker(Settings);

/** Merges what was given over the defaults. Throws a `Refusal` that names the first unknown key or bad value. */
export function resolveSettings(given: object): Settings {
  const merged = mergeUnder(copy(given), { scenes: { default: {} }, channels: copy(BUILT_IN_CHANNELS) });
  const settings = checkSettings(Default(Settings, merged)) as Settings;
  if (settings.redis.cluster && settings.redis.sentinel) {
    throw new Refusal('bad_request', 'redis.cluster and redis.sentinel cannot both be set');
  }
  for (const [type, own] of Object.entries(settings.channels)) checkChannelSettings(type, own, `channels.${type}.`);
  for (const [name, { interiors }] of Object.entries(settings.scenes))
    checkInteriors(interiors, `scenes.${name}.interiors`);
  checkTotalPoints(Object.values(settings.scenes));
  return settings;
}

/** TypeBox's `Clone` would drop a scene, range or interior that is called `prototype` or `constructor`. */
function copy(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(copy);
  return isMap(value) ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, copy(inner)])) : value;
}

function mergeUnder(given: unknown, defaults: unknown): unknown {
  if (given === undefined) return defaults;
  if (!isMap(given) || !isMap(defaults)) return given;
  for (const [key, value] of Object.entries(defaults)) given[key] = mergeUnder(given[key], value);
  return given;
}
