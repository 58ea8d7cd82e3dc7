import { mailboxKeysOf } from '../keys.ts';
import { RULES_LUA } from '../players/rules-lua.ts';
import { APPEND_LUA } from './append-lua.ts';
import type { Origin } from './entries.ts';

/** How many contacts a player keeps, and for how long after the player's last whisper, to the next full hour. */
const MAX_CONTACTS = 1000;
const CONTACTS_TTL_MS = 90 * 86_400_000;
const HOUR_MS = 3_600_000;

/**
 * What happens in the recipient's mailbox. `post` makes all checks and appends. The others append nothing: `contact`
 * checks that the author may contact the recipient, and `exists` only that the recipient has ever connected.
 */
type Action = 'post' | 'contact' | 'exists';

/** `lastWritten` is as in `AppendJob`. A `recordKey` is '' where no record is to be kept. */
export type RecipientPart = [key: string, lastWritten: string, recordKey: string, action: Action, origin: Origin];

/**
 * The job does nothing if the record or any of `pointers` exists. `prefix` goes before the event. `isOnline` is the
 * result for a job without a recipient's part.
 */
export type SenderPart = [
  key: string,
  lastWritten: string,
  recordKey: string,
  to: string,
  prefix: string,
  isOnline: boolean,
  ...pointers: string[],
];

/**
 * `writer` is the gateway that sends the job, or ''. `start` is the event without its closing brace. On a Cluster a job
 * has only one part, since their slots differ.
 */
export type WhisperJob = [
  capacity: number,
  retentionMs: number,
  writer: string,
  id: string,
  start: string,
  author: string,
  typed: string,
  recipient: RecipientPart | false,
  sender: SenderPart | false,
];

/** A new entry. With a `rev`, it was not published, and the writer must deliver it. */
export type Written = [follows: string, cursor: string, rev: string | false];

/**
 * `gateway` is the recipient's: true for the writer, and false if they have none or are invisible. `theirs` is the
 * stored record if the recipient had the whisper already, and false if they were not given it.
 */
export type WhisperDone = [
  gateway: string | boolean,
  theirs: Written | string | false,
  own: Written | false,
  isNewContact: boolean,
];

export type WhisperReply = WhisperDone | 'known' | 'missing' | 'forbidden' | 'full';

export function keysOfWhisper([, , , , , , , recipient, sender]: WhisperJob): string[] {
  const [key, , recordKey] = (recipient || sender) as RecipientPart | SenderPart;
  return [...mailboxKeysOf({ key, channel: 'whisper' }), recordKey].filter(Boolean);
}

/**
 * A batched script that appends a whisper to its recipient's mailbox, and a copy to its sender's. The player's hash
 * holds the expiries of their stream and their contacts, so that most whispers need renew neither.
 */
export const WHISPER = `#!lua
${APPEND_LUA}
${RULES_LUA}
local microsDigits = digits(micros)
local contactsExpiry = digits(math.ceil((now + ${CONTACTS_TTL_MS}) / ${HOUR_MS}) * ${HOUR_MS})
-- These describe the present job.
local history, retentionMs, writer, id, start, author, typed

-- Skips the counting while there are too few unread entries to fill even one stranger's quota.
local function mailboxIsFull(delivered, fromServer)
  if seq - sequence(delivered or '0-0') < capacity / 10 then return false end
  dropExpired()
  useCounts()
  return not hasRoom(author, fromServer, capacity)
end

local function mayReceive(origin, rules, tokenRules)
  local receive = rule('receive', rules, tokenRules) or 'text'
  return receive == 'text' or (receive == 'presets' and origin == 'preset')
end

-- A player whose only connection is to the writer needs no pub/sub: the reply tells the writer enough.
local function write(eventStart, origin, gateway, devices, knownExpiry)
  local follows, isLocal = head, gateway == writer and not devices
  local line = append(eventStart, origin, author, typed)
  if isLocal then redis.call('HSET', hash, 'head', head)
  else publishEntries('whisper', follows, rev, { { head, origin, author } }, { line }) end
  local logExpiry = closeLog(knownExpiry) or '0'
  if logExpiry ~= knownExpiry then
    redis.call('HSET', hash, 'logExpiry', logExpiry)
    if logExpiry == '0' then redis.call('PERSIST', stream) end
  end
  return { follows, head, isLocal and rev }
end

-- Returns a reason code, or else nil and the first two parts of the reply.
local function post(key, lastWritten, recordKey, action, origin)
  local gateway, devices, logExpiry, delivered, rules, tokenRules, contactRule, invisible = openLog(key, 'whisper',
    history, retentionMs, lastWritten, 'gateway', 'devices', 'logExpiry', 'delivered', 'rules', 'tokenRules', 'contact',
    'invisible')
  local shownGateway = not invisible and (gateway == writer or gateway)
  local record = recordKey ~= '' and redis.call('GET', recordKey)
  if record then return nil, shownGateway, record end
  if not head then return 'missing' end
  local isFromPlayer = author ~= '' and origin ~= 'server'
  if action ~= 'exists' and isFromPlayer and contactIsRefused(author, hash, rules, tokenRules, contactRule) then
    return 'forbidden'
  end
  -- The author is not told of a block or a receive rule.
  if action ~= 'post' or (isFromPlayer and not mayReceive(origin, rules, tokenRules))
    or redis.call('ZSCORE', hash .. ':people', author) then return nil, shownGateway, false end
  if mailboxIsFull(delivered, origin == 'server') then return 'full' end
  local written = write(start, origin, gateway, devices, logExpiry)
  if recordKey ~= '' then saveRecord(recordKey, author, '{"id":"' .. id .. '"}') end
  return nil, shownGateway, written
end

-- Returns whether the contact is new.
local function addContact(contact, knownExpiry)
  contacts = hash .. ':contacts'
  local isNew = redis.call('ZADD', contacts, microsDigits, contact) == 1
  if isNew and seq > ${MAX_CONTACTS} then redis.call('ZREMRANGEBYRANK', contacts, '0', '-${MAX_CONTACTS + 1}') end
  if knownExpiry ~= contactsExpiry then
    redis.call('PEXPIREAT', contacts, contactsExpiry)
    redis.call('HSET', hash, 'contactsExpiry', contactsExpiry)
  end
  return isNew
end

-- Returns the last two parts of the reply.
local function keepCopy(recipientGateway, key, lastWritten, recordKey, to, prefix, isOnline)
  local gateway, devices, logExpiry, knownExpiry = openLog(key, 'whisper', history, retentionMs, lastWritten, 'gateway',
    'devices', 'logExpiry', 'contactsExpiry')
  local written = head and write(prefix == '' and start or prefix .. start, 'own', gateway, devices, logExpiry)
  if recordKey ~= '' then
    local online = (isOnline or recipientGateway) and 'true' or 'false'
    saveRecord(recordKey, author, '{"id":"' .. id .. '","online":' .. online .. '}')
  end
  return written, written and addContact(to, knownExpiry)
end

local function run(job)
  local recipient, sender
  history, retentionMs, writer, id, start, author, typed, recipient, sender = unpack(job)
  if sender and sender[3] ~= '' and redis.call('EXISTS', sender[3], unpack(sender, 7)) > 0 then return 'known' end
  local reply, refusal = { false, false, false, false }, nil
  if recipient then refusal, reply[1], reply[2] = post(unpack(recipient)) end
  if refusal then return refusal end
  if sender then reply[3], reply[4] = keepCopy(reply[1], unpack(sender)) end
  return reply
end
`;
