import type { Audit, Tally } from './bots.ts';
import type { HearingAudit } from './hearing.ts';
import { type Latency, summarize } from './histogram.ts';
import { now, type Plan, type Round, type Scenario, sampleSize } from './plan.ts';
import type { SightAudit } from './sight.ts';

export interface Progress {
  /** Into the round; null while the bots connect. */
  seconds: number | null;
  connected: number;
  /** Connections that were turned away by a rate limit and tried again. */
  throttled: number;
  sent: number;
  refused: number;
  /** Scaled up from the sample. */
  deliveries: number;
  latencyMs: Latency | null;
}

export interface Report {
  scenario: Scenario;
  players: number;
  gateways: number;
  seconds: number;
  /** Nothing was lost, stray, duplicated or wrongly in view, and no bot was disconnected. */
  exact: boolean;
  /** Accepted ones. */
  messagesPerSecond: number;
  movesPerSecond: number;
  /** To bots in range, scaled up from the sample. */
  deliveriesPerSecond: number;
  bytesPerSecond: number;
  /** From when a message was due to be sent, so a stalled sender hides nothing. */
  latencyMs: Latency | null;
  sent: number;
  /** Because the bot had been disconnected, or its process was far behind. */
  unsent: number;
  refusals: Tally['refusals'];
  throttledConnections: number;
  /** How many bots were disconnected, by close code. */
  closes: Tally['closes'];
  sample: HearingAudit & { listeners: number };
  view?: SightAudit & { movesPerSecond: number; latencyMs: Latency | null };
  /** The busiest bot process's share of a core. Near 1, the bots are the limit. */
  botCpu: number;
}

export function progressOf(plan: Plan, round: Round | undefined, tallies: Tally[]): Progress {
  const { connected, throttled, sent, received } = addUp(tallies, 'connected', 'throttled', 'sent', 'received');
  const refusals = tallies.flatMap((tally) => Object.values(tally.refusals));
  return {
    seconds: round ? (now() - round.startsAt) / 1000 : null,
    connected,
    throttled,
    sent,
    refused: addUp(refusals, 'count').count,
    deliveries: Math.round((received * plan.players) / sampleSize(plan)),
    latencyMs: summarize(tallies.flatMap(({ latency }) => (latency ? [latency] : []))),
  };
}

export function reportOf(plan: Plan, round: Round, tallies: Tally[], audits: Audit[]): Report {
  const { connected, throttled, sent, refused, latencyMs } = progressOf(plan, round, tallies);
  const { unsent, bytes, viewMoves } = addUp(tallies, 'unsent', 'bytes', 'viewMoves');
  const hearings = audits.map(({ hearing }) => hearing);
  const sample = addUp(hearings, 'delivered', 'expected', 'lost', 'stray', 'duplicated');
  const sights = audits.flatMap(({ sight }) => sight ?? []);
  const sight = addUp(sights, 'expected', 'missing', 'wrong');
  const scaled = (count: number): number => Math.round((count * plan.players) / sampleSize(plan) / round.seconds);
  const [refusals, closes]: [Report['refusals'], Report['closes']] = [{}, {}];
  for (const tally of tallies) {
    for (const [code, { count, example }] of Object.entries(tally.refusals)) {
      refusals[code] = { count: count + (refusals[code]?.count ?? 0), example };
    }
    for (const [code, count] of Object.entries(tally.closes)) closes[+code] = count + (closes[+code] ?? 0);
  }
  const viewLatency = summarize(tallies.flatMap(({ viewLatency }) => (viewLatency ? [viewLatency] : [])));
  return {
    scenario: plan.scenario,
    players: plan.players,
    gateways: plan.urls.length,
    seconds: round.seconds,
    exact:
      connected === plan.players && !(sample.lost + sample.stray + sample.duplicated + sight.missing + sight.wrong),
    messagesPerSecond: Number(((sent - refused) / round.seconds).toFixed(1)),
    movesPerSecond: plan.players * plan.movesPerSecond,
    deliveriesPerSecond: scaled(sample.delivered),
    bytesPerSecond: Math.round(bytes / round.seconds),
    latencyMs,
    sent,
    unsent,
    refusals,
    throttledConnections: throttled,
    closes,
    sample: { listeners: sampleSize(plan), ...sample },
    ...(sights.length > 0 && { view: { movesPerSecond: scaled(viewMoves), latencyMs: viewLatency, ...sight } }),
    botCpu: Number(Math.max(...tallies.map(({ cpu }) => cpu)).toFixed(2)),
  };
}

function addUp<Key extends string>(items: Record<NoInfer<Key>, number>[], ...keys: Key[]): Record<Key, number> {
  const totals = keys.map((key) => [key, items.reduce((total, item) => total + item[key], 0)]);
  return Object.fromEntries(totals);
}
