import { Refusal, resolveSettings, type SceneSettings } from '@earshot/protocol';
import { PAGE_SIZE, sceneRoutes as routes, type SceneInfo } from '@earshot/protocol/rest';
import { sceneSettings } from '@earshot/store/scenes/scene-settings';
import type { RouteGroup } from '../api.ts';
import { pageById, rowsAfter } from '../paging.ts';

/** Every gateway holds them all. Dungeons and matches are instances of one scene, and those have no limit. */
const MOST_SCENES = 1000;
const MOST_RANGES = 64;

export const scenes: RouteGroup = (api, { store, settings }) => {
  const isFixed = (id: string): boolean => Object.hasOwn(settings.scenes, id);
  const describe = (id: string, scene: SceneSettings): SceneInfo => ({ id, readOnly: isFixed(id), ...scene });
  const refuseIfFixed = (id: string): void => {
    if (isFixed(id)) throw new Refusal('conflict', `the scene ${id} comes from the settings file; change it there`);
  };

  api.route({
    ...routes.listScenes,
    async handler({ query: { after, limit = PAGE_SIZE } }) {
      const all = new Map([...(await store.scenes.page(after, limit + 1)), ...Object.entries(settings.scenes)]);
      const listed = rowsAfter(all, after).map(([id, scene]) => describe(id, scene));
      return pageById(listed, limit);
    },
  });
  api.route({
    ...routes.createScene,
    async handler({ body: { id, ...given } }) {
      refuseIfFixed(id);
      const scene = resolveScene(given);
      if ((await store.scenes.count()) >= MOST_SCENES) {
        throw new Refusal('full', `at most ${MOST_SCENES} scenes may be made; instances (${id}/1) need no making`);
      }
      if (!(await store.scenes.insert(id, scene))) throw new Refusal('conflict', `the scene ${id} already exists`);
      return describe(id, scene);
    },
  });
  api.route({
    ...routes.getScene,
    handler: async ({ params: { id } }) => describe(id, await sceneSettings(store, settings, id)),
  });
  api.route({
    ...routes.updateScene,
    async handler({ params: { id }, body }) {
      refuseIfFixed(id);
      const scene = await store.scenes.update(id, (before) => resolveScene({ ...before, ...body }));
      if (!scene) throw new Refusal('not_found', `there is no scene ${id}`);
      return describe(id, scene);
    },
  });
  api.route({
    ...routes.deleteScene,
    async handler({ params: { id } }) {
      refuseIfFixed(id);
      if (!(await store.scenes.delete(id))) throw new Refusal('not_found', `there is no scene ${id}`);
    },
  });
};

/** Gives a scene the defaults and the checks of one in the settings file. */
function resolveScene(given: Partial<SceneSettings>): SceneSettings {
  if (Object.keys(given.ranges ?? {}).length > MOST_RANGES) {
    throw new Refusal('too_long', `ranges may hold at most ${MOST_RANGES} ranges`);
  }
  return resolveSettings({ scenes: { new: given } }).scenes.new!;
}
