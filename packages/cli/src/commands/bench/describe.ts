import { CloseCode, cleanText } from '@earshot/protocol';
import type { Latency } from './histogram.ts';
import type { Progress, Report } from './report.ts';

const BUSY_CPU = 0.85;

export function describeProgress(progress: Progress, players: number): string {
  const { seconds, connected, throttled, sent, refused, deliveries, latencyMs } = progress;
  const bots = `${count(connected)} of ${count(players)} bots`;
  if (seconds === null) return `connecting: ${bots}${throttled > 0 ? ', held back by limits.connect' : ''}`;
  const parts = [`${count(sent)} sent`, `${count(deliveries)} delivered`];
  if (connected < players) parts.unshift(bots);
  if (refused > 0) parts.push(`${count(refused)} refused`);
  if (latencyMs) parts.push(`p99 ${latencyMs.p99} ms`);
  return `${Math.round(seconds)} s: ${parts.join(', ')}`;
}

export function describeReport(report: Report): string {
  const { sample, view } = report;
  const gateways = `${report.gateways} ${report.gateways === 1 ? 'gateway' : 'gateways'}`;
  const rows = [
    ['messages', `${count(report.messagesPerSecond)}/s, with ${count(report.movesPerSecond)} moves/s`],
    ['deliveries', `${count(report.deliveriesPerSecond)}/s, ${(report.bytesPerSecond / 1e6).toFixed(2)} MB/s`],
    ['latency', latency(report.latencyMs)],
    [
      'loss',
      `${count(sample.lost)} of ${count(sample.expected)} to ${count(sample.listeners)} sampled listeners; ${count(sample.stray)} out of range, ${count(sample.duplicated)} duplicated`,
    ],
  ];
  if (view) {
    rows.push(
      ['view moves', `${count(view.movesPerSecond)}/s`],
      ['view latency', latency(view.latencyMs)],
      ['views at rest', `${count(view.missing)} of ${count(view.expected)} missing, ${count(view.wrong)} wrong`],
    );
  }
  return [
    `${report.scenario}: ${count(report.players)} bots on ${gateways} for ${report.seconds} s`,
    ...rows.map(([label, value]) => `  ${label!.padEnd(15)}${value}`),
    ...notes(report).map((note) => `! ${note}`),
  ].join('\n');
}

function notes(report: Report): string[] {
  const { scenario, players, seconds, sent, unsent, refusals, throttledConnections, closes, botCpu } = report;
  const notes = Object.entries(refusals).map(([code, refused]) => {
    const what = `${count(refused.count)} of ${count(sent)} messages were refused as ${cleanText(code)}, and are not counted as lost`;
    if (code !== 'rate_limited') return `${what}: ${cleanText(refused.example)}`;
    const each = Number((sent / seconds / players).toPrecision(2));
    return `${what}. Each bot sent ${each} a second: raise limits.${scenario === 'world' ? 'world' : 'say'} (and limits.ops, if it is lower than that and the moves together).`;
  });
  if (throttledConnections > 0) notes.push('Connecting was slowed by the rate limit: raise limits.connect.');
  for (const [code, bots] of Object.entries(closes)) {
    const name = Object.entries(CloseCode).find(([, value]) => value === Number(code))?.[0];
    notes.push(`${count(bots)} bots were disconnected with code ${code}${name ? ` (${name})` : ''}.`);
  }
  if (unsent > 0)
    notes.push(`${count(unsent)} messages were not sent: their bots were disconnected or too far behind.`);
  if (botCpu > BUSY_CPU) notes.push('The bots ran out of CPU, so the latency is partly theirs: raise --processes.');
  return notes;
}

function latency(ms: Latency | null): string {
  return ms ? `p50 ${ms.p50} ms, p90 ${ms.p90} ms, p99 ${ms.p99} ms, max ${ms.max} ms` : 'nothing arrived';
}

function count(value: number): string {
  return value.toLocaleString('en-US');
}
