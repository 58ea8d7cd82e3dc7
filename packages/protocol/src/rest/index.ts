export * from './audit.ts';
export * from './channels.ts';
export * from './messages.ts';
export * from './players.ts';
export * from './route.ts';
