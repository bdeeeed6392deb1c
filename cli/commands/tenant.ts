import { type Command, Option } from 'commander';
import type { Backend } from '../../client/backend.js';
import { tenantsOf } from '../../client/tenant-api.js';
import { readTenants } from '../../client/tenant-files.js';
import { listTenants, type RollOptions, rollPool, type TenantFilter } from '../../client/tenant-fleet.js';
import { applyTenant, getTenant } from '../../client/tenants.js';
import { WindlassError, isWindlassError } from '../../model/failure.js';
import { PHASES } from '../../model/tenant/state.js';
import type { TenantStatus } from '../../model/tenant/status.js';
import { listed } from '../../model/text/words.js';
import { EXIT } from '../exit.js';
import { positiveInteger, repeated, wholeNumber } from '../flags/parsers.js';
import { withSession } from '../session.js';
import { followTenants, tenantText } from '../tenant/follow.js';
import { note, print, printJson, table } from '../terminal/output.js';

interface TenantFlags {
  namespace: string;
  json?: boolean;
  detach?: boolean;
  force?: boolean;
  skipCleanup?: boolean;
  allowMove?: boolean;
}

const ALLOW_MOVE = ['--allow-move', 'let a tenant move although its volume claims stay behind'] as const;

/** Tenants outlive any command, so none starts a worker of its own. */
const linked = (work: (backend: Backend) => Promise<void>): Promise<void> =>
  withSession({ worker: false }, ({ backend }) => work(backend));

export function define(command: Command): void {
  const sub = (usage: string, summary: string): Command =>
    command.command(usage).description(summary).option('--json', 'print one JSON object');
  const named = (usage: string, summary: string): Command =>
    sub(usage, summary).option('-n, --namespace <namespace>', "the tenant's namespace", 'default');
  const change = (usage: string, summary: string): Command =>
    named(usage, summary).option('--detach', 'do not wait for the tenant to act');
  const sending =
    (message: 'delete' | 'restore' | 'reconcile') =>
    (name: string, { json, detach, ...options }: TenantFlags) =>
      linked(async (backend) =>
        followTenants(backend, [await tenantsOf(backend)[message]({ ...options, name })], { json, detach }),
      );

  change('apply', 'Create or change the tenants in a file')
    .requiredOption('-f, --file <path>', 'TenantCluster manifests, or - for standard input', repeated)
    .option(...ALLOW_MOVE)
    .action(async (flags: TenantFlags & { file: string[] }) => {
      const tenants = await readTenants(flags.file, flags.namespace);
      await linked(async (backend) => {
        const accepted: TenantStatus[] = [];
        for (const tenant of tenants)
          accepted.push(
            await applyTenant(backend, { ...tenant, allowMove: flags.allowMove }).catch((error: unknown) =>
              failAfter(accepted, error),
            ),
          );
        await followTenants(backend, accepted, flags);
      });
    });
  named('get <name>', "Show a tenant's phase, conditions and recent transitions").action(
    (name: string, { namespace, json }: TenantFlags) =>
      linked(async (backend) => {
        const status = await getTenant(backend, { namespace, name });
        return json ? printJson(status) : print(tenantText(status));
      }),
  );
  sub('list', 'List tenants')
    .option('-n, --namespace <namespace>', 'only those of this namespace')
    .option('--pool <pool>', 'only those of this pool')
    .addOption(new Option('--phase <phase>', 'only those in this phase').choices(PHASES))
    .action((flags: TenantFilter & { json?: boolean }) => linked((backend) => list(backend, flags)));
  change('delete <name>', 'Scale a tenant to zero, and delete it after the grace period')
    .option('--force', 'end the grace period now')
    .option('--skip-cleanup', 'do not run delete hooks')
    .action(sending('delete'));
  change('restore <name>', 'Return a tenant to service during its grace period').action(sending('restore'));
  change('reconcile <name>', "Reconcile a tenant now, and take its pools' current revisions")
    .option('--force', 'deploy even if it is Unavailable, unchanged, or failed this upgrade before')
    .option(...ALLOW_MOVE)
    .action(sending('reconcile'));
  sub('roll <pool>', "Take a pool's version, template and values to its tenants, in batches")
    .option('--batch <count>', 'how many tenants at once', positiveInteger, 5)
    .option('--failure-budget <count>', 'how many may fail before the roll stops', wholeNumber, 0)
    .action((pool: string, flags: Omit<RollOptions, 'pool'> & { json?: boolean }) =>
      linked((backend) => roll(backend, { ...flags, pool })),
    );
}

/** Once a tenant has taken its change, no error may promise that nothing was written. */
function failAfter(accepted: TenantStatus[], error: unknown): never {
  if (accepted.length === 0 || !isWindlassError(error)) throw error;
  const applied = listed(accepted.map(({ namespace, name }) => `${namespace}/${name}`));
  const type = error.retryable || error.type === 'NoWorker' ? error.type : 'Refused';
  throw new WindlassError(type, `${error.message}\napplied before this: ${applied}`, error.problems);
}

async function list(backend: Backend, { json, ...filter }: TenantFilter & { json?: boolean }): Promise<void> {
  const tenants = await listTenants(backend, filter);
  if (json) return printJson({ tenants });
  if (tenants.length === 0) return note('No tenants.');
  const rows = tenants.map(({ namespace, name, phase, pool = '' }) => [namespace, name, phase, pool]);
  print(table(['namespace', 'name', 'phase', 'pool'], rows));
}

async function roll(backend: Backend, { json, ...options }: RollOptions & { json?: boolean }): Promise<void> {
  const result = await rollPool(backend, {
    ...options,
    onTenant: ({ namespace, name, outcome, message }) =>
      note(`${outcome.padEnd(9)}  ${namespace}/${name} ${message}`),
  });
  const tally = new Map<string, number>();
  for (const { outcome } of result.tenants) tally.set(outcome, (tally.get(outcome) ?? 0) + 1);
  const summary = [...tally].map(([outcome, number]) => `${number} ${outcome}`).join(', ') || 'no tenants';
  if (json) printJson(result);
  else print(`${result.stopped ? 'Stopped past the failure budget' : `Pool ${options.pool}`}: ${summary}.`);
  if (tally.has('failed')) process.exitCode = EXIT.failed;
}
