import type { Command } from 'commander';

interface Flags {
  config?: string;
  taskQueue?: string;
  watch?: boolean;
}

export function define(command: Command): void {
  command
    .option('--config <file>', 'the configuration; without one, the contexts of the kubeconfig are served')
    .option('--task-queue <name>', 'the queue to poll, in place of the configured one')
    .option('--watch', 'also follow the custom resources of Windlass in the clusters')
    .action(async ({ config: file, taskQueue, watch }: Flags) => {
      const [{ loadConfig }, { findTool }] = await Promise.all([
        import('../../worker/config.js'),
        import('../../sandbox/tools/find.js'),
      ]);
      const config = await loadConfig(file);
      const { startWorker } = await import('../../worker/worker.js');
      // Listens once, so a second signal of the same kind ends the process at once.
      // A parent that started the worker with an IPC channel takes it along when it dies.
      const told = new Promise((stop) =>
        ['SIGTERM', 'SIGINT', 'disconnect'].map((event) => process.once(event, stop)),
      );
      const worker = await startWorker({ config, findTool, taskQueue, watch });
      await Promise.race([told, worker.failed]).finally(worker.stop);
    });
}
