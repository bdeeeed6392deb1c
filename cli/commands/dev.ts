import type { Command } from 'commander';
import { homeFolder } from '../../client/link.js';
import { invalidInput } from '../../model/failure.js';
import { DEFAULT_TASK_QUEUE } from '../../model/messages.js';
import { isDevRunning, markDev } from '../embedded/dev-mark.js';
import { embeddedQueue } from '../embedded/queue.js';
import { loadWorker } from '../embedded/worker.js';
import { interrupted } from '../interrupt.js';
import { note, print } from '../terminal/output.js';

async function dev({ config, watch }: { config?: string; watch?: boolean }): Promise<void> {
  const interrupt = interrupted();
  const home = homeFolder();
  const taskQueue = embeddedQueue();
  const startWorker = await loadWorker(config);
  const { joinTemporal } = await import('../../sandbox/temporal.js');
  const { address, httpAddress, uiUrl, leave } = await joinTemporal({ home });
  try {
    if (isDevRunning({ home, taskQueue, address })) {
      throw invalidInput({ place: 'dev', cause: `it is already running for this kubeconfig, at ${uiUrl}` });
    }
    // Callers that are given the address, in any language, expect the public queue.
    const worker = await startWorker({ address, taskQueue, furtherQueues: [DEFAULT_TASK_QUEUE], watch });
    const unmark = markDev({ home, taskQueue, address });
    try {
      print(`Temporal UI    ${uiUrl}\nTemporal       ${address}\nTemporal HTTP  http://${httpAddress}`);
      note('Ready. Other windlass commands now run here. Ctrl-C stops it.');
      await Promise.race([interrupt, worker.failed]);
    } finally {
      unmark();
      await worker.stop();
    }
  } finally {
    await leave();
  }
}

export function define(command: Command): void {
  command
    .option('--config <file>', "the worker's configuration, such as for tenants")
    .option('--watch', 'also turn custom resources into signals')
    .action(dev);
}
