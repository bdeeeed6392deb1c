// What processes have used, from /proc. Elsewhere than on Linux everything reads as 0.
import { existsSync, readFileSync } from 'node:fs';

const TICKS_PER_SECOND = 100;

function procFile(pid: number, name: string): string {
  const file = `/proc/${pid}/${name}`;
  return existsSync(file) ? readFileSync(file, 'utf8') : '';
}

/** User and system time, with that of the children which have ended. */
export function cpuSeconds(pid: number): number {
  const stat = procFile(pid, 'stat');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks), 0) / TICKS_PER_SECOND;
}

export function peakMebibytes(pid: number): number {
  return Number(/VmHWM:\s*(\d+)/.exec(procFile(pid, 'status'))?.[1] ?? 0) / 1024;
}
