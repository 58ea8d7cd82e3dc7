export { CellIndex } from './cell-index.ts';
export { cellOf, cellsPerArea } from './cells.ts';
