import { dim, displayable } from './style.js';

const widthOf = (cell: string): number => displayable(cell, false).length;

/** Aligned columns under a header. Cells may be styled; a line break in one cannot forge a row. */
export function table(header: string[], rows: string[][]): string {
  const lines = [header.map((title) => dim(title.toUpperCase())), ...rows].map((row) =>
    row.map((cell) => cell.replace(/[\t\n]/g, ' ')),
  );
  const widths = header.map((_, column) =>
    lines.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? '')), 0),
  );
  const padded = (cell: string, column: number): string =>
    cell + ' '.repeat((widths[column] ?? 0) - widthOf(cell));
  return lines.map((row) => row.map(padded).join('  ').trimEnd()).join('\n');
}

/** An ISO time, to the second. */
export function timeCell(time: string): string {
  return time.replace(/\.\d+/, '');
}
