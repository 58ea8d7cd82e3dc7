export type { Aoi, Tick } from './aoi.ts';
export { CellIndex } from './cell-index.ts';
export { cellOf, cellsPerArea } from './cells.ts';
export { createAoi } from './create.ts';
export type { NewEntity } from './entities.ts';
export { type AoiOptions, SHAPES, type Shape, STRATEGIES, type StrategyName } from './options.ts';
export { type Plan, type PlanInput, planWorld, type StoredTable, type Traffic } from './plan.ts';
export type { Center, NearestFilter, Point, QueryFilter } from './queries.ts';
export type { EntitySettings } from './traits.ts';
