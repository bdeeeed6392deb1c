import type { Strike } from './ambush.js';
import * as processes from './processes.js';
import * as requests from './requests.js';

/** The faults of one lane strike one after another, and the lanes side by side. */
export const LANES = ['workers', 'services', 'server', 'laptop', 'requests'] as const;

export interface FaultKind {
  name: string;
  strike: Strike;
  lane: (typeof LANES)[number];
}

const lane = (lane: FaultKind['lane'], ...faults: [name: string, Strike, inRound?: number][]): FaultKind[] =>
  faults.flatMap(([name, strike, inRound = 1]) => Array<FaultKind>(inRound).fill({ name, strike, lane }));

/** Opens the first round. */
export const [UPGRADE] = lane('workers', ['workers upgraded, and keys rotated', processes.upgradeWorkers]);

export const ROUND = [
  ...lane(
    'workers',
    ['worker killed', processes.killWorker],
    ['worker killed as its migration starts', processes.killAtMigration],
    ['worker killed, and its write arrives late', processes.outliveWorker],
    ['worker frozen', processes.freezeWorker],
  ),
  ...lane(
    'services',
    ['API server restarted', processes.restartApiServer],
    ['Temporal restarted', processes.restartTemporal],
    ["Temporal's data lost", processes.wipeTemporal],
    ['store full', processes.fillStore],
    ['store emptied', processes.emptyStore],
  ),
  ...lane('server', ['server killed', processes.killServer]),
  ...lane(
    'laptop',
    ['embedded engine killed', processes.killEngine],
    ['embedded command killed', processes.killCommand],
  ),
  ...lane(
    'requests',
    ['answered 429', requests.throttle, 7],
    ['answered 5xx', requests.failRequest, 8],
    ['connection dropped', requests.dropConnection, 7],
    ['reply to a write lost', requests.loseReply, 9],
    ['write stalled', requests.stallWrite, 3],
    ['watches expired', requests.expireWatches, 4],
  ),
];
