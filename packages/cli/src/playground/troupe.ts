import { PLAYGROUND_SCENE } from '@earshot/web';
import { Bot, type Stage } from './bot.ts';
import { CAST } from './cast.ts';

const STEP_MS = 100;
const HEAD_COUNT_MS = 10_000;

/** The playground's bots. They are connected only while it has a visitor, so otherwise `earshot dev` is the user's alone. */
export class Troupe {
  readonly #stage: Stage;
  #bots: Bot[] = [];
  #timers: NodeJS.Timeout[] = [];
  #visits = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
  }

  /** Brings on every bot that is missing, such as one that was kicked. */
  gather(): void {
    this.#visits++;
    this.#bots = CAST.map((part, index) => {
      const bot = this.#bots[index];
      return bot && bot.player.status !== 'closed' ? bot : new Bot(part, this.#stage, index === 0);
    });
    if (this.#timers.length > 0) return;
    this.#timers = [
      setInterval(() => {
        for (const bot of this.#onStage()) bot.advance(STEP_MS / 1000);
      }, STEP_MS),
      // A count that fails is simply made again.
      setInterval(() => this.#leaveIfAlone().catch(() => {}), HEAD_COUNT_MS),
    ];
  }

  dismiss(): void {
    for (const timer of this.#timers.splice(0)) clearInterval(timer);
    for (const { player } of this.#bots.splice(0)) player.close();
  }

  #onStage(): Bot[] {
    return this.#bots.filter(({ player }) => player.status === 'connected' && player.place);
  }

  async #leaveIfAlone(): Promise<void> {
    const [bots, visits] = [this.#onStage(), this.#visits];
    if (!bots[0]) return;
    const { lines } = await bots[0].player.lines(PLAYGROUND_SCENE);
    const players = lines.reduce((sum, line) => sum + line.players, 0);
    if (players <= bots.length && visits === this.#visits) this.dismiss();
  }
}
