import { randomInt } from 'node:crypto';
import type { ProtocolAdapter } from './adapter.ts';
import { type Audit, Bots, type Counters } from './bots.ts';
import { messagesIn, movesDue, now, type Plan, type Round } from './plan.ts';
import { type BotGroup, forkBotGroup, type Processes } from './processes.ts';
import { type Progress, progressOf, type Report, reportOf } from './report.ts';

export interface Swarm {
  /** Runs one round in which the bots walk and talk. They stay connected, so another round can follow. */
  run(load: { rate: number; seconds: number }): Promise<Report>;
  close(): Promise<void>;
}

const PROGRESS_MS = 1000;
const HEAD_START_MS = 200;
/** A round ends after the first of these silences. If anything then seems lost, it waits for the second. */
const QUIET_MS = [400, 3000];

/**
 * Starts the load engine. It connects the plan's bots in this process if given an adapter, or else in child processes.
 */
export async function startSwarm(
  plan: Plan,
  where: ProtocolAdapter | Processes,
  onProgress?: (progress: Progress) => void,
): Promise<Swarm> {
  const groups: BotGroup[] =
    'processes' in where
      ? Array.from({ length: where.processes }, (_, part) =>
          forkBotGroup(plan, { part, parts: where.processes }, where),
        )
      : [new Bots(plan, { part: 0, parts: 1 }, where)];
  const all = <Result>(call: (group: BotGroup) => Promise<Result>): Promise<Result[]> => Promise.all(groups.map(call));
  const counters = (): Promise<Counters[]> => all((group) => group.counters());
  const close = async (): Promise<void> => void (await all((group) => group.close()));

  async function withProgress(work: Promise<unknown>, round?: Round): Promise<void> {
    let isDone = false;
    const show = (allCounters: Counters[]): unknown => isDone || onProgress!(progressOf(plan, round, allCounters));
    // Errors are ignored here, because `work` rejects if a process has died.
    const timer = onProgress && setInterval(() => counters().then(show, () => {}), PROGRESS_MS);
    await work.finally(() => {
      isDone = true;
      clearInterval(timer);
    });
  }

  async function audit(round: Round, quietMs: number): Promise<Report> {
    const unspoken = (await all((group) => group.settle(quietMs))).flat();
    const allCounters = await counters();
    const worstLatencyMs = progressOf(plan, round, allCounters).latencyMs?.max ?? 0;
    const audits: Audit[] = await all((group) => group.audit(unspoken, worstLatencyMs));
    return reportOf(plan, round, allCounters, audits);
  }

  // Message numbers start at random, so that another run's messages on `world` are not mistaken for this run's.
  let next = { firstMove: 0, firstMessage: randomInt(2 ** 29) };
  async function run({ rate, seconds }: { rate: number; seconds: number }): Promise<Report> {
    const round: Round = { rate, seconds, startsAt: now() + HEAD_START_MS, ...next };
    next = { firstMove: movesDue(plan, round, Infinity), firstMessage: round.firstMessage + messagesIn(round) };
    await withProgress(
      all((group) => group.sendRound(round)),
      round,
    );
    const report = await audit(round, QUIET_MS[0]!);
    return report.sample.lost > 0 || report.view?.missing || report.view?.wrong ? audit(round, QUIET_MS[1]!) : report;
  }

  try {
    await withProgress(all((group) => group.join()));
  } catch (error) {
    await close();
    throw error;
  }
  return { run, close };
}
