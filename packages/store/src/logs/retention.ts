import type { ChannelSettings } from '@earshot/protocol';

export const DAY_MS = 86_400_000;

export type Retention = Pick<ChannelSettings, 'history' | 'retentionDays'>;

/** 0 if entries never expire. */
export function retentionMs({ retentionDays }: Retention): number {
  return Math.min(Math.ceil(retentionDays * DAY_MS), 36_500 * DAY_MS);
}
