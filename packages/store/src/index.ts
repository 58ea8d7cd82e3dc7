export type { ChannelState } from './channels/channels.ts';
export { CHUNK_SIZE, forEachChunked } from './chunks.ts';
export type { Outline, OutlineRow } from './conversations/outlines.ts';
export { type ConversationId, markerField } from './conversations/read-markers.ts';
export { keyPart, type Log } from './keys.ts';
export * from './logs/entries.ts';
export { IDEMPOTENCY_MS, type IdempotencyRecord } from './logs/idempotency.ts';
export type { NewEntry } from './logs/log-writer.ts';
export {
  type LogEntry,
  type LogPage,
  parseEntry,
  type RawPage,
  type ReadLimit,
} from './logs/logs.ts';
export * from './logs/notices.ts';
export type { Retention } from './logs/retention.ts';
export type { Claim, Denial } from './players/presence.ts';
export * from './players/record.ts';
export * from './scenes/local-speech.ts';
export { openStore, type Store } from './store.ts';
