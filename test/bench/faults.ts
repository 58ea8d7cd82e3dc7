// The seeded fault run: npx tsx test/bench/faults.ts [--seed 1] [--faults 100] [--messages 100000] [--history 100000]
import { runFaults } from '../faults/fault-run.ts';
import { conclude, numberFlags } from './script.ts';

const options = numberFlags({ seed: 1, faults: 100, messages: 100_000, history: 100_000 });
const report = await runFaults({
  ...options,
  onProgress(faults, acknowledged) {
    if (faults % 10 === 0) console.error(`${faults} faults, ${acknowledged} messages acknowledged`);
  },
});
conclude({ ...options, ...report }, report.examples.length === 0 && Object.keys(report.failed).length === 0);
