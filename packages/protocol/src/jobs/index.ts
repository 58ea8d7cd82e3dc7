export * from './announcements.ts';
export * from './tasks.ts';
export * from './webhook-events.ts';
export * from './webhooks.ts';
