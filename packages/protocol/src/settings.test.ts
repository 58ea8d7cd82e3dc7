import { expect, test } from 'vitest';
import { resolveSettings } from './settings.ts';

test('what is given merges over the defaults, but a map of ranges replaces', () => {
  const { scenes, channels, limits } = resolveSettings({
    scenes: { default: { cellSize: 8 }, cave: { ranges: { say: 5 } } },
    channels: { team: { history: 5 }, raid: {} },
    limits: { say: { burst: 9 } },
  });
  expect(scenes.default).toMatchObject({
    cellSize: 8,
    ranges: { murmur: 10, say: 50, shout: { radius: 150, height: 50 } },
  });
  expect([scenes.cave!.cellSize, scenes.cave!.ranges]).toEqual([50, { say: 5 }]);
  expect(channels).toMatchObject({
    team: { history: 5, maxMembers: 40 },
    raid: { join: 'members' },
    room: { join: 'open' },
  });
  expect(limits).toMatchObject({ say: { burst: 9, perSecond: 1 }, world: { burst: 2, perSecond: 0.1 } });
});

test.each([
  [{ prot: 1 }, 'prot is not known'],
  [{ scenes: { a: { ranges: { say: { radius: 1, hight: 2 } } } } }, 'scenes.a.ranges.say.hight is not known'],
  [{ scenes: { a: { up: 'x' } } }, 'scenes.a.up must be one of z, y'],
  [{ scenes: { a: { cellSize: 0 } } }, 'scenes.a.cellSize must be >= 0.01'],
  [{ channels: { cell: {} } }, 'channels.cell must be a lower-case name, not cell or local'],
  [{ redis: { cluster: true, sentinel: 'main' } }, 'redis.cluster and redis.sentinel cannot both be set'],
])('%j is refused: %s', (given, message) => {
  expect(() => resolveSettings(given)).toThrow(message);
});
