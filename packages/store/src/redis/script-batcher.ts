import { mapError } from './errors.ts';

/** One call of a script takes at most this many jobs and about this much text, so that it holds Redis only briefly. */
const MAX_JOBS = 128;
const MAX_LENGTH = 256 * 1024;

/**
 * The last part of a batched script, which defines `run(job)`. The jobs and their results travel as one JSON text each way, which
 * costs far less than as many arguments and replies. A job that fails does not fail the others.
 */
export const RUN_JOBS_LUA = `
local results = {}
for at, job in ipairs(cjson.decode(ARGV[1])) do
  local ok, result = pcall(run, job)
  if ok then results[at] = result or false
  else results[at] = { failure = type(result) == 'table' and result.err or result } end
end
return cjson.encode(results)
`;

/** A job is one command. Without a `#!lua` line, a full Redis refuses only the jobs that need memory. */
export const COMMAND_LUA = 'local function run(job) return redis.call(unpack(job)) end';

/** Runs one job, which must not be changed afterwards. Lua's nil comes back as false, and an empty list as an empty object. */
export type BatchedScript<Job, Result> = (job: Job) => Promise<Result>;

interface Waiting {
  job: unknown;
  resolve(result: never): void;
  reject(error: unknown): void;
}

/** Sends the jobs, as a JSON list, to their script. */
export type SendJobs = (json: string) => Promise<string>;

/** Holds the jobs of one turn of the event loop, so that those for the same script share one call of it. */
export class ScriptBatcher {
  readonly #onTurnEnd: () => void;
  /** Not a Map: one that is cleared keeps its old entries alive until the next full collection. */
  #calls: { send: SendJobs; jobs: Waiting[] }[] = [];
  #isScheduled = false;

  /** `onTurnEnd` is called once a turn's jobs have been sent. */
  constructor(onTurnEnd: () => void) {
    this.#onTurnEnd = onTurnEnd;
  }

  add<Result>(send: SendJobs, job: unknown): Promise<Result> {
    return new Promise((resolve, reject) => {
      let call = this.#calls.find((other) => other.send === send);
      if (!call) {
        call = { send, jobs: [] };
        this.#calls.push(call);
      }
      if (call.jobs.push({ job, resolve, reject }) === MAX_JOBS) this.flush();
      if (!this.#isScheduled) setImmediate(this.#endTurn);
      this.#isScheduled = true;
    });
  }

  flush(): void {
    const calls = this.#calls;
    if (calls.length === 0) return;
    this.#calls = [];
    for (const { send, jobs } of calls) void runJobs(send, jobs);
  }

  readonly #endTurn = (): void => {
    this.#isScheduled = false;
    this.flush();
    this.#onTurnEnd();
  };
}

/** Sends one job at once. */
export function runAlone<Result>(send: SendJobs, job: unknown): Promise<Result> {
  return new Promise((resolve, reject) => void runJobs(send, [{ job, resolve, reject }]));
}

/** Lua's parser refuses a lone surrogate, which would fail every job of the call. */
function encode(waiting: Waiting[]): string {
  const jobs = waiting.map(({ job }) => job);
  const json = JSON.stringify(jobs);
  if (!json.includes('\\ud')) return json;
  return JSON.stringify(jobs, (_, value) => (typeof value === 'string' ? value.toWellFormed() : value));
}

async function runJobs(send: SendJobs, jobs: Waiting[]): Promise<void> {
  try {
    const json = encode(jobs);
    if (json.length > MAX_LENGTH && jobs.length > 1) {
      const size = Math.ceil(jobs.length / Math.ceil(json.length / MAX_LENGTH));
      for (let at = 0; at < jobs.length; at += size) void runJobs(send, jobs.slice(at, at + size));
      return;
    }
    const results: { failure?: string }[] = JSON.parse(await send(json));
    jobs.forEach(({ resolve, reject }, at) => {
      const result = results[at]!;
      if (result.failure === undefined) resolve(result as never);
      else reject(mapError(Object.assign(new Error(result.failure), { name: 'ReplyError' })));
    });
  } catch (error) {
    for (const { reject } of jobs) reject(error);
  }
}
