import { visibleText } from '../../../libs/shared/text/escapes.ts';

export interface Format {
  json?: boolean;
}

/** Prints data as one line of JSON, or as text for a person. */
export function print({ json }: Format, data: unknown, text: string): void {
  process.stdout.write(`${json ? JSON.stringify(data) : visibleText(text)}\n`);
}

/** For what is not data. */
export function tell(text: string): void {
  process.stderr.write(`${visibleText(text)}\n`);
}

/** Aligns cells in columns. A cell stays on its line, and cannot move the cursor. */
export function table(rows: (string | number)[][]): string {
  const cells = rows.map((row) => row.map((cell) => visibleText(String(cell)).replace(/\s/g, ' ')));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, cell.length);
  }

  const line = (row: string[]): string => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}
