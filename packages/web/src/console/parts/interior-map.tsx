import type { Interior } from '@earshot/client/admin';
import type { VNode } from 'preact';
import { count } from '../format.ts';

/** More names than this would cover each other. */
const MAX_LABELS = 30;

interface Props {
  interiors: [name: string, interior: Interior][];
  chosen?: string;
  onChoose?(name: string): void;
}

/** Interiors from above, with the axes of the heat map. Keyboard users have the table beside it. */
export function InteriorMap({ interiors, chosen, onChoose }: Props): VNode {
  const [left, top, right, bottom] = boxAround(interiors.flatMap(([, { polygon }]) => polygon));
  const size = Math.max(right - left, 2 * (bottom - top)) || 1;
  const margin = size / 20;
  return (
    <figure class="plan">
      <svg
        role="img"
        aria-label="Map of the interiors"
        viewBox={`${left - margin} ${top - margin} ${right - left + 2 * margin} ${bottom - top + 2 * margin}`}
      >
        {interiors.map(([name, { polygon, blocks }]) => (
          // biome-ignore lint/a11y/noStaticElementInteractions: the search field does the same.
          <polygon
            key={name}
            points={polygon.join(' ')}
            class={name === chosen ? 'chosen' : blocks?.includes('sight') ? 'opaque' : ''}
            onClick={() => onChoose?.(name)}
          >
            <title>{name}</title>
          </polygon>
        ))}
        {interiors.length <= MAX_LABELS &&
          interiors.map(([name, { polygon }]) => {
            const [x1, y1, x2, y2] = boxAround(polygon);
            return (
              <text key={name} x={(x1 + x2) / 2} y={(y1 + y2) / 2} font-size={size / 45}>
                {name}
              </text>
            );
          })}
      </svg>
      <figcaption class="quiet">
        From {count(left)}, {count(top)} at the top left to {count(right)}, {count(bottom)}. Blue blocks sight.
      </figcaption>
    </figure>
  );
}

type Box = [left: number, top: number, right: number, bottom: number];

function boxAround(points: number[][]): Box {
  return points.reduce<Box>(
    ([left, top, right, bottom], [x = 0, y = 0]) => [
      Math.min(left, x),
      Math.min(top, y),
      Math.max(right, x),
      Math.max(bottom, y),
    ],
    [Infinity, Infinity, -Infinity, -Infinity],
  );
}
