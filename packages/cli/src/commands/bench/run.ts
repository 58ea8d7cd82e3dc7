import { availableParallelism } from 'node:os';
import { connectUrl } from '@earshot/client/socket';
import { cleanText, type SceneSettings } from '@earshot/protocol';
import { findDeployment } from '../../deployment.ts';
import { Failure } from '../../failure.ts';
import type { SettingsFlags } from '../../settings/sources.ts';
import { describeProgress, describeReport } from './describe.ts';
import type { EarshotOptions } from './earshot-adapter.ts';
import { type Plan, type Scenario, sampleSize } from './plan.ts';
import type { Progress, Report } from './report.ts';
import { startSwarm } from './swarm.ts';

export interface BenchFlags extends SettingsFlags {
  url?: string[];
  players: number;
  rate?: number;
  moves?: number;
  seconds: number;
  hearers: number;
  side?: number;
  scene: string;
  sample: number;
  processes?: number;
  seed: number;
  joinSeconds: number;
  json?: boolean;
  bots?: boolean;
}

const BOTS_PER_PROCESS = 2000;
/** The audit visits each message for each sampled bot, and keeps a bit for each. */
const MAX_CHECKS = 2e9;

export async function runBench(scenario: Scenario, flags: BenchFlags): Promise<void> {
  const { settings, url, mint } = await findDeployment(flags);
  await mint({ sub: 'bench' }); // Fails early if there is no secret.
  const scene = settings.scenes[flags.scene];
  if (!scene)
    throw new Failure(`the settings have no scene ${JSON.stringify(flags.scene)}; pass the gateways’ --config`);
  const plan = planOf(scenario, flags, scene, urlsOf(flags.url ?? [url]));
  const rate = flags.rate ?? plan.players / (scenario === 'world' ? 20 : 5);
  if (rate * flags.seconds * sampleSize(plan) > MAX_CHECKS) {
    throw new Failure('--rate × --seconds × --sample is over two billion, too many to check; lower one of them');
  }
  const options: EarshotOptions = {
    tokens: settings.tokens,
    tokenSeconds: Math.ceil(flags.joinSeconds + flags.seconds) + 600,
    // The bots get their own instance of the scene, so real players do not hear them.
    scene: `${flags.scene}/bench-${flags.seed}`,
    idPrefix: `bench-${flags.seed}-`,
  };
  const fitting = Math.min(Math.ceil(plan.players / BOTS_PER_PROCESS), Math.ceil(availableParallelism() / 2));
  const processes = Math.min(flags.processes ?? fitting, plan.players);

  const show = (progress: Progress): void => showStatus(describeProgress(progress, plan.players));
  let report: Report;
  try {
    const swarm = await startSwarm(
      plan,
      { processes, script: process.argv[1]!, args: ['bench', '--bots'], options },
      show,
    );
    report = await swarm.run({ rate, seconds: flags.seconds }).finally(swarm.close);
  } catch (error) {
    throw new Failure(explain(error as Error));
  } finally {
    showStatus('');
  }
  console.log(flags.json ? JSON.stringify(report) : describeReport(report));
  if (!report.exact) process.exitCode = 1;
}

function urlsOf(given: string[]): string[] {
  if (given.length === 0) throw new Failure('--url must name at least one gateway');
  try {
    return given.map(connectUrl);
  } catch (error) {
    throw new Failure(explain(error as Error));
  }
}

function planOf(scenario: Scenario, flags: BenchFlags, scene: SceneSettings, urls: string[]): Plan {
  const say = scene.ranges.say;
  if (say === undefined) throw new Failure(`the bots speak at the range "say", which scenes.${flags.scene} lacks`);
  if (scenario === 'view' && scene.view === 0) {
    throw new Failure(
      `views are off: set scenes.${flags.scene}.view for the gateways, and pass the same --config here`,
    );
  }
  const { players, hearers, side, sample, seed, joinSeconds } = flags;
  const isRound = scene.strategy !== 'everyone' && scene.strategy !== 'nine-cell';
  const view = {
    radius: scene.strategy === 'nine-cell' ? scene.cellSize : scene.view,
    leaveRadius: isRound ? scene.view * (1 + scene.viewMargin) : Infinity,
    limit: scene.viewLimit,
  };
  return {
    ...{ scenario, urls, players, hearers, side, sample, seed, joinSeconds },
    movesPerSecond: flags.moves ?? { town: 1, world: 0, cell: 1, border: 2, view: 5 }[scenario],
    range: typeof say === 'number' ? say : say.radius,
    cellSize: scene.cellSize,
    view: scenario === 'view' ? view : undefined,
  };
}

function explain({ message }: Error): string {
  const hints: [RegExp, string][] = [
    [/ECONNREFUSED/, 'Is a gateway running there? `earshot dev` starts one.'],
    [/EMFILE/, 'Raise `ulimit -n` or --processes.'],
    [/EADDRNOTAVAIL/, 'This machine has run out of ports to that address; give more than one --url.'],
    [/4500|token/, 'EARSHOT_TOKEN_SECRET must be the gateways’ secret.'],
    [/not all connected/, 'Raise limits.connect on the gateways, or --join-seconds.'],
  ];
  const hint = hints.find(([sign]) => sign.test(message))?.[1];
  return `${cleanText(message)}${hint ? `. ${hint}` : ''}`;
}

/** One line that rewrites itself in a terminal, and a line a second in a log. */
function showStatus(line: string): void {
  if (process.stderr.isTTY) process.stderr.write(`\r\x1b[K${line.slice(0, process.stderr.columns - 1)}`);
  else if (line) console.error(line);
}
