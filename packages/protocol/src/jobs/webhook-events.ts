export const WEBHOOK_EVENTS = [
  'player.connected',
  'player.disconnected',
  'player.muted',
  'player.unmuted',
  'player.banned',
  'player.unbanned',
  'player.kicked',
  'player.revoked',
  'player.erased',
  'report.created',
  'report.resolved',
  'message.sent',
  'message.deleted',
  'whisper.sent',
] as const;
export type WebhookEventType = (typeof WEBHOOK_EVENTS)[number];
