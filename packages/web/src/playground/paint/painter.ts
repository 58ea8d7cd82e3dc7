import type { Session } from '../session.ts';
import { Camera } from './camera.ts';
import { drawFigures } from './figures.ts';
import { drawCells, drawFog, drawRings } from './overlays.ts';
import type { Pen } from './pen.ts';
import { drawScenery, GRASS, HALF } from './scenery.ts';

/** Keeps the scenery's picture under the 16 million pixels that phones allow a canvas. */
const FINEST_SCENERY = 8;

/** Draws one frame of the map, back to front. */
export class Painter {
  readonly camera = new Camera();
  readonly #canvas: HTMLCanvasElement;
  readonly #pen: Pen;
  #scenery: { fineness: number; picture: HTMLCanvasElement } | undefined;

  constructor(canvas: HTMLCanvasElement) {
    this.#canvas = canvas;
    this.#pen = canvas.getContext('2d', { alpha: false })!;
  }

  paint(session: Session): void {
    const [canvas, pen, camera] = [this.#canvas, this.#pen, this.camera];
    camera.follow(session.walker.at, canvas.clientWidth, canvas.clientHeight);
    const [width, height] = [Math.round(camera.width * devicePixelRatio), Math.round(camera.height * devicePixelRatio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.textAlign = 'center';
    pen.textBaseline = 'middle';

    this.#paintScenery();
    for (const draw of [drawFog, drawCells, drawRings, drawFigures]) draw(pen, camera, session);
  }

  #paintScenery(): void {
    const [pen, { scale, width, height }] = [this.#pen, this.camera];
    const fineness = Math.min(FINEST_SCENERY, scale * devicePixelRatio);
    if (this.#scenery?.fineness !== fineness) this.#scenery = { fineness, picture: drawScenery(fineness) };
    const corner = this.camera.toScreen({ x: -HALF.x, y: -HALF.y });
    // On whole pixels the picture is copied, which is sharper and much cheaper than resampling it.
    const snap = (pixels: number): number => Math.round(pixels * devicePixelRatio) / devicePixelRatio;
    pen.fillStyle = GRASS;
    pen.fillRect(0, 0, width, height);
    pen.drawImage(
      this.#scenery.picture,
      snap(corner.x),
      snap(corner.y),
      snap(2 * HALF.x * scale),
      snap(2 * HALF.y * scale),
    );
  }
}
