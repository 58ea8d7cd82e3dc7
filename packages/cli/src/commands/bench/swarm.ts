import { randomInt } from 'node:crypto';
import { type Audit, Bots, type Tally } from './bots.ts';
import type { Dialect } from './dialect.ts';
import { messagesIn, movesDue, now, type Plan, type Round } from './plan.ts';
import { type Crew, forkCrew, type Processes } from './processes.ts';
import { type Progress, progressOf, type Report, reportOf } from './report.ts';

export interface Swarm {
  /** Has the bots walk and talk for a time. They stay connected, so rounds can follow each other. */
  run(load: { rate: number; seconds: number }): Promise<Report>;
  close(): Promise<void>;
}

const PROGRESS_MS = 1000;
const HEAD_START_MS = 200;
/** Before anything is called lost, it gets the second, longer silence in which to arrive. */
const QUIET_MS = [400, 3000];

/** Connects the plan's bots, in this process if given a dialect, or spread over others. This is the load engine. */
export async function startSwarm(
  plan: Plan,
  where: Dialect | Processes,
  onProgress?: (progress: Progress) => void,
): Promise<Swarm> {
  const crews: Crew[] =
    'processes' in where
      ? Array.from({ length: where.processes }, (_, part) => forkCrew(plan, { part, parts: where.processes }, where))
      : [new Bots(plan, { part: 0, parts: 1 }, where)];
  const all = <Result>(call: (crew: Crew) => Promise<Result>): Promise<Result[]> => Promise.all(crews.map(call));
  const tally = (): Promise<Tally[]> => all((crew) => crew.tally());
  const close = async (): Promise<void> => void (await all((crew) => crew.close()));

  async function watched(work: Promise<unknown>, round?: Round): Promise<void> {
    let isDone = false;
    const show = (tallies: Tally[]): unknown => isDone || onProgress!(progressOf(plan, round, tallies));
    // If a process has died, `work` says so.
    const timer = onProgress && setInterval(() => tally().then(show, () => {}), PROGRESS_MS);
    await work.finally(() => {
      isDone = true;
      clearInterval(timer);
    });
  }

  async function audit(round: Round, quietMs: number): Promise<Report> {
    const unspoken = (await all((crew) => crew.settle(quietMs))).flat();
    const tallies = await tally();
    const worstLatencyMs = progressOf(plan, round, tallies).latencyMs?.max ?? 0;
    const audits: Audit[] = await all((crew) => crew.audit(unspoken, worstLatencyMs));
    return reportOf(plan, round, tallies, audits);
  }

  // Numbering starts anywhere, so that what another run says on `world` is not taken for this one's.
  let next = { firstMove: 0, firstMessage: randomInt(2 ** 29) };
  async function run({ rate, seconds }: { rate: number; seconds: number }): Promise<Report> {
    const round: Round = { rate, seconds, startsAt: now() + HEAD_START_MS, ...next };
    next = { firstMove: movesDue(plan, round, Infinity), firstMessage: round.firstMessage + messagesIn(round) };
    await watched(
      all((crew) => crew.offer(round)),
      round,
    );
    const report = await audit(round, QUIET_MS[0]!);
    return report.sample.lost > 0 || report.view?.missing || report.view?.wrong ? audit(round, QUIET_MS[1]!) : report;
  }

  try {
    await watched(all((crew) => crew.join()));
  } catch (error) {
    await close();
    throw error;
  }
  return { run, close };
}
