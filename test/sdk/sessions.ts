import { connect, type PlayerOptions } from '@earshot/client';
import { connect as connectServer } from '@earshot/client/server';
import { onTestFinished } from 'vitest';
import { startProxy } from '../support/proxy.ts';
import { until } from '../support/until.ts';
import { type Json, token, type World } from '../support/world.ts';

const EVENTS =
  'message deleted gap joined left member invite enter move change emit leave placed released status error';

export function urlOf({ port }: { port: number }) {
  return `ws://127.0.0.1:${port}`;
}

/** Records a session's events, and puts a network that can fail between it and a gateway. */
async function behindProxy<Session extends Json>(port: number, start: (url: string) => Session) {
  const network = await startProxy(port);
  const session: Json = start(urlOf(network));
  const events: Json[][] = [];
  for (const name of EVENTS.split(' ')) {
    session.on(name, (...args: Json[]) => events.push([name, ...(name === 'error' ? args : structuredClone(args))]));
  }
  onTestFinished(() => {
    session.close();
    return network.stop();
  });
  const of = (name: string) => events.filter((event) => event[0] === name).map((event) => event[1]);
  return {
    session: session as Session,
    network,
    events,
    of,
    texts: (channel: string) => of('message').flatMap((message) => (message.channel === channel ? [message.text] : [])),
    async goAway() {
      network.refuse();
      network.cut();
      await until(() => session.status === 'reconnecting');
    },
    async comeBack() {
      network.heal();
      await until(() => session.status === 'connected');
    },
  };
}

export async function startPlayer(world: World, options: Partial<PlayerOptions> & Json = {}) {
  const { id = world.unique('sdk'), gateway = world.gateways[0], claims } = options;
  const own = token({ sub: id, scenes: ['*'], ...claims });
  const started = await behindProxy(gateway.port, (url) => connect({ url, token: own, ...options }));
  return { ...started, id, player: started.session };
}

export async function startServer(world: World, { gateway = world.gateways[0], fallback }: Json = {}) {
  const own = token({ sub: world.unique('server'), role: 'server', scenes: ['*'] });
  const others = fallback ? [urlOf(fallback)] : [];
  const started = await behindProxy(gateway.port, (url) => connectServer({ url: [url, ...others], token: own }));
  return { ...started, server: started.session };
}
