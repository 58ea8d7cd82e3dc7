import { quote, Refusal, type SceneSettings, type Settings } from '@earshot/protocol';
import type { Store } from '../store.ts';

/** A scene of the settings file, or else one made while running. */
export async function sceneSettings(store: Store, { scenes }: Settings, name: string): Promise<SceneSettings> {
  const found = Object.hasOwn(scenes, name) ? scenes[name] : await store.scenes.get(name);
  if (!found) throw new Refusal('not_found', `there is no scene ${quote(name)}`);
  return found;
}
