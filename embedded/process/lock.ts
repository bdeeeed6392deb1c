import { join } from 'node:path';
import { withLockAt } from '../../store/lock.js';

/** The holder may be downloading or building. */
const WAIT_MS = 2_000_000;

/** Runs `work` while no other process does so for this folder. */
export function withLock<T>(folder: string, work: () => Promise<T>): Promise<T> {
  return withLockAt(join(folder, '.lock'), work, WAIT_MS);
}
