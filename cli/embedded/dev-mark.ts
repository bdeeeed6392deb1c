import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** `windlass dev` leaves a mark per queue, by which other commands know that they need no worker of their own. */
export interface DevPlace {
  home: string;
  taskQueue: string;
  /** The server's, once known. It differs at each start, so a mark that outlived its server never matches. */
  address?: string;
}

const fileOf = ({ home, taskQueue }: DevPlace): string => join(home, 'dev', taskQueue);

/** Returns the step that removes the mark. */
export function markDev(place: Required<DevPlace>): () => void {
  mkdirSync(dirname(fileOf(place)), { recursive: true });
  writeFileSync(fileOf(place), `${process.pid} ${place.address}`);
  return () => rmSync(fileOf(place), { force: true });
}

export function isDevRunning(place: DevPlace): boolean {
  try {
    const [pid, address] = readFileSync(fileOf(place), 'utf8').split(' ');
    return address === (place.address ?? address) && process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}
