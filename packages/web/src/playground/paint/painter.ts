import type { Session } from '../session.ts';
import { drawBackground, GRASS, HALF } from './background.ts';
import { Camera } from './camera.ts';
import { drawCells, drawFog, drawRings } from './overlays.ts';
import type { Context2D } from './shapes.ts';
import { drawSprites } from './sprites.ts';

/** Keeps the background under the 16 million pixels that phones allow a canvas. */
const MAX_BACKGROUND_SCALE = 8;

/** Draws one frame of the map, back to front. */
export class Painter {
  readonly camera = new Camera();
  readonly #canvas: HTMLCanvasElement;
  readonly #ctx: Context2D;
  #background: { resolution: number; picture: HTMLCanvasElement } | undefined;

  constructor(canvas: HTMLCanvasElement) {
    this.#canvas = canvas;
    this.#ctx = canvas.getContext('2d', { alpha: false })!;
  }

  paint(session: Session): void {
    const [canvas, ctx, camera] = [this.#canvas, this.#ctx, this.camera];
    camera.follow(session.walker.at, canvas.clientWidth, canvas.clientHeight);
    const [width, height] = [Math.round(camera.width * devicePixelRatio), Math.round(camera.height * devicePixelRatio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    ctx.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    ctx.textAlign = 'center';
    ctx.textBaseline = 'middle';

    this.#paintBackground();
    for (const draw of [drawFog, drawCells, drawRings, drawSprites]) draw(ctx, camera, session);
  }

  #paintBackground(): void {
    const [ctx, { scale, width, height }] = [this.#ctx, this.camera];
    const resolution = Math.min(MAX_BACKGROUND_SCALE, scale * devicePixelRatio);
    if (this.#background?.resolution !== resolution)
      this.#background = { resolution, picture: drawBackground(resolution) };
    const corner = this.camera.toScreen({ x: -HALF.x, y: -HALF.y });
    // On whole pixels the picture is copied, which is sharper and much cheaper than resampling it.
    const snap = (pixels: number): number => Math.round(pixels * devicePixelRatio) / devicePixelRatio;
    ctx.fillStyle = GRASS;
    ctx.fillRect(0, 0, width, height);
    ctx.drawImage(
      this.#background.picture,
      snap(corner.x),
      snap(corner.y),
      snap(2 * HALF.x * scale),
      snap(2 * HALF.y * scale),
    );
  }
}
