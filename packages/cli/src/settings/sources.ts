import { type Command, Option } from 'commander';

export interface Source {
  variable: string;
  /** Secrets have no flag, because any user of a machine can read a process's arguments. */
  flag?: [syntax: string, help: string];
}

/** The settings that can be given outside the file, by their path in it. */
export const SOURCES = {
  host: { variable: 'EARSHOT_HOST', flag: ['--host <address>', 'the gateway’s address (default: 127.0.0.1)'] },
  port: { variable: 'EARSHOT_PORT', flag: ['--port <number>', 'the gateway’s port (default: 4700)'] },
  gateways: {
    variable: 'EARSHOT_GATEWAYS',
    flag: ['--gateways <number>', 'gateways on that port, or auto for one per core (default: 1)'],
  },
  adminHost: {
    variable: 'EARSHOT_ADMIN_HOST',
    flag: ['--admin-host <address>', 'the address of the admin and the metrics (default: 127.0.0.1)'],
  },
  adminPort: { variable: 'EARSHOT_ADMIN_PORT', flag: ['--admin-port <number>', 'the admin’s port (default: 4701)'] },
  metricsPort: { variable: 'EARSHOT_METRICS_PORT', flag: ['--metrics-port <number>', 'serve Prometheus metrics here'] },
  namespace: {
    variable: 'EARSHOT_NAMESPACE',
    flag: ['--namespace <name>', 'the prefix of every Redis key (default: earshot)'],
  },
  dataDir: {
    variable: 'EARSHOT_DATA_DIR',
    flag: ['--data-dir <folder>', 'holds the private Redis and dev secrets (default: .earshot)'],
  },
  logLevel: { variable: 'EARSHOT_LOG_LEVEL', flag: ['--log-level <level>', 'debug, info, warn, error or silent'] },
  trustedProxies: { variable: 'EARSHOT_TRUSTED_PROXIES' },
  'redis.url': { variable: 'EARSHOT_REDIS_URL', flag: ['--redis-url <url>', 'redis://, rediss:// or a socket’s path'] },
  'redis.caFile': { variable: 'EARSHOT_REDIS_CA_FILE' },
  'redis.serverName': { variable: 'EARSHOT_REDIS_SERVER_NAME' },
  'redis.cluster': { variable: 'EARSHOT_REDIS_CLUSTER' },
  'redis.sentinel': { variable: 'EARSHOT_REDIS_SENTINEL' },
  'redis.sentinelPassword': { variable: 'EARSHOT_REDIS_SENTINEL_PASSWORD' },
  'redis.nodes': { variable: 'EARSHOT_REDIS_NODES' },
  'redis.minReplicas': { variable: 'EARSHOT_REDIS_MIN_REPLICAS' },
  'tokens.secret': { variable: 'EARSHOT_TOKEN_SECRET' },
  'tokens.publicKey': { variable: 'EARSHOT_TOKEN_PUBLIC_KEY' },
  'tokens.jwksUrl': { variable: 'EARSHOT_TOKEN_JWKS_URL' },
  'tokens.issuer': { variable: 'EARSHOT_TOKEN_ISSUER' },
  'tokens.audience': { variable: 'EARSHOT_TOKEN_AUDIENCE' },
  'tokens.ownKeys': { variable: 'EARSHOT_TOKEN_OWN_KEYS' },
  adminKey: { variable: 'EARSHOT_ADMIN_KEY' },
  'hook.url': { variable: 'EARSHOT_HOOK_URL' },
  'hook.secret': { variable: 'EARSHOT_HOOK_SECRET' },
} satisfies Record<string, Source>;
export type SettingPath = keyof typeof SOURCES;

/** What commander parsed. Only the flags that `addSettingsFlags` added are read from it. */
export interface SettingsFlags {
  config?: string;
}

/** Adds `--config` and the flags for the given settings. */
export function addSettingsFlags(command: Command, paths: readonly SettingPath[]): Command {
  command.option('-c, --config <file>', 'settings, in YAML or JSON (env: EARSHOT_CONFIG)');
  for (const path of paths) {
    const { flag }: Source = SOURCES[path];
    if (flag) command.addOption(new Option(...flag));
  }
  return command;
}
