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

const GATEWAY = 'services/gateway/src/';
/** The gateway's folders and top-level files, lowest first. Each may import only from itself and those before it. */
const GATEWAY_LAYERS = [
  'errors.ts',
  'gauge.ts',
  'metrics.ts',
  'transport',
  'sessions',
  'logs',
  'scenes',
  'views',
  'chat',
  'social',
  'game-servers',
  'moderation',
  'introspection',
  'world.ts',
  'gateway.ts',
  'index.ts',
];

const SPECIFIERS = /^(?:import|export)\b[^;'=]*?(?:from )?'([^']+)';|\bimport\('([^']+)'\)/gm;

/** Lists the rules between workspaces that a source file breaks. `path` is like `packages/store/src/log.ts`. */
export function breachesIn(path: string, source: string): string[] {
  const workspace = path.split('/')[1]!;
  const allowed = MAY_IMPORT[workspace];
  if (!allowed) return [`${workspace} is not listed in scripts/boundaries.ts`];

  const breaches: string[] = [];
  for (const specifier of specifiersIn(source)) {
    const error = workspaceError(specifier, path, workspace, allowed);
    if (error) breaches.push(`imports ${specifier}, but ${error}`);
  }
  if (workspace !== 'cli' && /\bprocess\.env\b|\benv\b.*'node:process'/.test(source)) {
    breaches.push('reads the environment, which only cli may');
  }
  return breaches;
}

/** Lists a gateway file's imports from a higher layer. Files of other workspaces have no layers. */
export function layerBreachesIn(path: string, source: string): string[] {
  if (!path.startsWith(GATEWAY)) return [];
  const layer = layerOf(path);
  const rank = GATEWAY_LAYERS.indexOf(layer);
  if (rank < 0) return [`is in ${layer}, which is not listed in scripts/boundaries.ts`];

  return specifiersIn(source).flatMap((specifier) => {
    if (!specifier.startsWith('.')) return [];
    const imported = layerOf(posix.join(posix.dirname(path), specifier));
    return GATEWAY_LAYERS.indexOf(imported) > rank ? [`imports ${specifier}, but ${imported} is above ${layer}`] : [];
  });
}

function layerOf(path: string): string {
  return posix.relative(GATEWAY, path).split('/')[0]!;
}

function specifiersIn(source: string): string[] {
  return Array.from(source.matchAll(SPECIFIERS), (match) => (match[1] ?? match[2])!);
}

function workspaceError(specifier: string, path: string, workspace: string, allowed: string[]): string | undefined {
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
