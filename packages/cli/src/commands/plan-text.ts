import type { Plan, PlanInput, StoredTable, Traffic } from '@earshot/aoi';

const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB', 'EiB'];

/** The plan as aligned text for a terminal. */
export function describePlan(input: PlanInput, plan: Plan): string {
  const { areas, perGateway, redis } = plan;
  const tables = (read: (table: StoredTable) => string): string[] => [plan.table2d, plan.table3d].map(read);
  const streams = input.view > 0 ? [plan.chat, plan.views] : [plan.chat];
  const flows = (read: (traffic: Traffic) => string): string[] => streams.map(read);
  const given = (name: keyof PlanInput): string =>
    input[name].toLocaleString('en-US', { maximumSignificantDigits: 15 });
  const rows = [
    ['A stored neighbour table would need', '2D', '3D'],
    ['  Cells', ...tables((table) => count(table.cells))],
    ['  Neighbours a cell', ...tables((table) => fine(table.neighboursPerCell))],
    ['  Cell ids', ...tables((table) => bytes(table.idBytes))],
    ['  Table', ...tables((table) => bytes(table.tableBytes))],
    ['  Comparisons at a crossing', ...tables((table) => count(table.comparisonsPerCrossing))],
    [],
    ['Earshot needs, on each gateway'],
    ['  Players', count(perGateway.players)],
    ['  Occupied cells', count(perGateway.occupiedCells)],
    ['  Index, in 2D or 3D', bytes(perGateway.indexBytes)],
    ['  Subscriptions', count(perGateway.subscriptions), `of ${count(areas.count)} areas`],
    ['  Side of an area', fine(areas.side), `${count(areas.cellsPerSide)} cells`],
    [],
    ['Traffic', ...['Local chat', 'View moves'].slice(0, streams.length)],
    ['  Others who get each one', ...flows((flow) => fine(flow.recipients))],
    ['  Deliveries a second', ...flows((flow) => count(flow.deliveriesPerSecond))],
    ['    on each gateway', ...flows((flow) => count(flow.deliveriesPerSecond / input.gateways))],
    ['  Bytes a second', ...flows((flow) => bytes(flow.bytesPerSecond))],
    ['    on each gateway', ...flows((flow) => bytes(flow.bytesPerSecond / input.gateways))],
    ['  Redis publishes a second', count(redis.publishesPerSecond)],
    ['  Redis copies out a second', count(redis.copiesPerSecond)],
    [],
    ['Recommended cell size', String(plan.recommendedCellSize)],
  ];
  return [
    `Map ${given('map')} × ${given('map')} × ${given('height')}; cells ${given('cellSize')}; range ${given('range')}; view ${given('view')}`,
    `Players ${given('players')}; gateways ${given('gateways')}; messages ${given('messageRate')} and moves ${given('moveRate')} a second each`,
    '',
    ...align(rows),
  ].join('\n');
}

function align(rows: string[][]): string[] {
  const widths = [0, 1, 2].map((column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string =>
    column === 0 ? cell.padEnd(widths[0]!) : cell.padStart(widths[column]! + 3);
  return rows.map((row) => row.map(pad).join('').trimEnd());
}

function fine(value: number): string {
  return value.toLocaleString('en-US', { maximumFractionDigits: 2 });
}

function count(value: number): string {
  return fine(value < 10 ? value : Math.round(value));
}

function bytes(value: number): string {
  const power = Math.min(BYTE_UNITS.length - 1, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${fine(value / 1024 ** power)} ${BYTE_UNITS[power]}`;
}
