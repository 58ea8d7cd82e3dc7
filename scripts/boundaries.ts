import { posix } from 'node:path';

const SERVICE = ['store', 'aoi', 'protocol'];

/** The workspaces that each may import. */
const MAY_IMPORT: Record<string, string[]> = {
  protocol: [],
  aoi: [],
  store: ['protocol'],
  client: ['protocol'],
  web: ['client', 'aoi', 'protocol'],
  gateway: SERVICE,
  admin: SERVICE,
  worker: SERVICE,
  cli: ['gateway', 'admin', 'worker', 'client', 'web', ...SERVICE],
};

const SPECIFIERS = /^(?:import|export)\b[^;'=]*?(?:from )?'([^']+)';|\bimport\('([^']+)'\)/gm;

/** How a workspace's source file breaks the architecture's rules. `path` is like `packages/store/src/log.ts`. */
export function breachesIn(path: string, source: string): string[] {
  const workspace = path.split('/')[1]!;
  const allowed = MAY_IMPORT[workspace];
  if (!allowed) return [`${workspace} is not listed in scripts/boundaries.ts`];

  const breaches: string[] = [];
  for (const match of source.matchAll(SPECIFIERS)) {
    const specifier = (match[1] ?? match[2])!;
    const objection = objectionTo(specifier, path, workspace, allowed);
    if (objection) breaches.push(`imports ${specifier}, but ${objection}`);
  }
  if (workspace !== 'cli' && /\bprocess\.env\b|\benv\b.*'node:process'/.test(source)) {
    breaches.push('reads the environment, which only cli may');
  }
  return breaches;
}

function objectionTo(specifier: string, path: string, workspace: string, allowed: string[]): string | undefined {
  if (specifier.startsWith('.')) {
    const target = posix.join(posix.dirname(path), specifier);
    const inside = target.split('/')[1] === workspace || target === 'package.json';
    return inside ? undefined : 'another workspace is imported by its name';
  }
  const [scope, name] = specifier.split('/');
  if (scope === '@earshot') return allowed.includes(name!) ? undefined : `${workspace} may not depend on ${name}`;
  if (workspace === 'aoi') return 'aoi has no dependencies';
  if ((scope === 'ioredis' || scope === 'bullmq') && workspace !== 'store') return 'only store speaks to Redis';
  return undefined;
}
