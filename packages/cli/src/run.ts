import type { GatewayOptions } from '@earshot/gateway';
import { addGauge } from '@earshot/gateway/gauge';
import type { Store } from '@earshot/store';
import { fileEntries } from '@earshot/store/settings/file-rules';
import type { FastifyPluginAsync } from 'fastify';
import { usableCores } from './gateways/cores.ts';
import { startGatewayHere } from './gateways/start.ts';
import { Supervisor } from './gateways/supervisor.ts';
import { Lifecycle, type Ports } from './lifecycle.ts';
import { createLogger } from './log.ts';
import { ProcessMetrics } from './metrics.ts';
import { startMetricsServer } from './metrics-server.ts';
import { startPrivateRedis } from './private-redis/index.ts';
import type { LoadedSettings } from './settings/load.ts';
import type { Role } from './settings/required.ts';
import { FileWatch } from './settings/watch.ts';
import { stopSignal } from './stop-signal.ts';

export interface RunOptions {
  first: LoadedSettings;
  /** Reads the settings again, when the file has changed. */
  load(): Promise<LoadedSettings>;
  roles: readonly Role[];
  /** Pages to serve beside the gateway's own routes, if it runs in this process. */
  gatewayRoutes?(store: Store): FastifyPluginAsync;
  onReady?(ports: Ports): void;
}

type Context = Pick<GatewayOptions, 'settings' | 'store' | 'logger'> & { metrics: ProcessMetrics };

/** Starts the roles, and resolves once they have stopped after a stop signal. */
export async function run(options: RunOptions): Promise<void> {
  const { first, roles } = options;
  const settings = structuredClone(first.settings);
  const logger = createLogger(settings.logLevel);
  const lifecycle = new Lifecycle(settings, logger);
  try {
    settings.redis.url ??= lifecycle.add(await startPrivateRedis(settings.dataDir)).url;
    const entries = fileEntries(settings, first.named);
    const store = await lifecycle.openStore({ entries, isComplete: roles.includes('gateway') });
    const watch = lifecycle.add(new FileWatch({ ...options, store, logger }));
    await watch.start();

    const stopped = stopSignal(() => watch.force());
    await startServices(options, { settings, store, logger, metrics: metricsOf(store) }, lifecycle);
    logger.info({ roles, ...lifecycle.ports }, 'ready');
    options.onReady?.(lifecycle.ports);
    await lifecycle.serveUntil(stopped);
  } finally {
    await lifecycle.close();
  }
}

function metricsOf({ redis, file }: Store): ProcessMetrics {
  const metrics = new ProcessMetrics();
  addGauge(
    metrics,
    'redis_memory_ratio',
    'The share of its memory that the fullest Redis primary uses',
    () => redis.memory.ratio,
  );
  addGauge(
    metrics,
    'settings_file_differences',
    'Scenes and channel types that are not as this process’s settings file has them',
    () => file.differences().length,
  );
  return metrics;
}

/** The gateways start last and so stop first: players are never served without the rest. */
async function startServices(
  { roles, gatewayRoutes }: RunOptions,
  context: Context,
  lifecycle: Lifecycle,
): Promise<void> {
  const { settings, store, logger, metrics } = context;
  const gateways = settings.gateways === 'auto' ? usableCores() : settings.gateways;
  const supervisor =
    roles.includes('gateway') && gateways > 1 ? new Supervisor(gateways, settings, logger, metrics) : undefined;

  if (settings.metricsPort !== undefined) {
    const isReady = (): boolean => lifecycle.isServing && store.bus.healthy && (supervisor?.areAllReady ?? true);
    await lifecycle.listen(
      'metricsPort',
      startMetricsServer(metrics, isReady, settings.adminHost, settings.metricsPort),
    );
  }
  if (roles.includes('worker')) {
    const { startWorker } = await import('@earshot/worker');
    lifecycle.add(await startWorker(context));
  }
  if (roles.includes('admin')) {
    const [{ startAdmin }, { consoleRoutes }] = await Promise.all([import('@earshot/admin'), import('./console.ts')]);
    await lifecycle.listen('adminPort', startAdmin({ ...context, routes: consoleRoutes }));
  }
  if (roles.includes('gateway')) {
    await lifecycle.listen(
      'port',
      supervisor?.start() ?? startGatewayHere({ ...context, routes: gatewayRoutes?.(store) }),
    );
  }
}
