import { display, identity, type KubeObject } from '../../model/kubernetes/object.js';
import type { Head } from '../../model/release/record.js';
import type { ApiServer, Change } from './api-server.js';
import type { Request } from './scenario.js';

export interface Actor extends Request {
  id: string;
  /** Its place in line. */
  position: number;
  outcome?: string;
}

export const HEAD = {
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name: 'windlass.app', namespace: 'shop' },
};
export const isBookkeeping = ({ kind }: { kind: string }) => kind === 'Secret' || kind === 'Lease';
const read = (base64?: string) => base64 && JSON.parse(Buffer.from(base64, 'base64').toString());
export const headIn = (secret?: any): Head | undefined => read(secret?.data.head) || undefined;

/** Sees every write that lands, and notes each that breaks a promise. It shares no code with the protocol. */
export class Invariants {
  readonly broken: string[] = [];
  /** Each write that has landed, to read a counterexample by. */
  readonly trace: string[] = [];
  private writer?: Actor;
  /** The newest request that has acquired the present record. */
  private newest = -1;
  private readonly destroys: Actor[] = [];
  private readonly migrated = new Set<Actor>();
  /** The version whose migration has started, while only runs of that version have followed, and none has ended. */
  private migrating?: number;

  constructor(private readonly server: ApiServer) {}

  landed(actor: Actor, { before, after, touch }: Change): void {
    const object = after ?? before;
    if (!object || before === after) return;
    const { epoch, lease, revisions = [] } = (identity(object) === identity(HEAD) && headIn(after)) || {};
    const verb = touch ? 'touches' : !before ? 'creates' : after ? 'updates' : 'deletes';
    const head = epoch
      ? `: epoch ${epoch}, held by ${lease?.id ?? 'nobody'}, last ${revisions.at(-1)?.outcome}`
      : '';
    const line = `${actor.id} ${verb} ${display(object)}${head}`;
    if (line !== this.trace.at(-1)) this.trace.push(line);
    if (touch) return;
    if (identity(object) === identity(HEAD)) this.recordChanged(actor, before, after);
    else if (!isBookkeeping(object)) this.objectChanged(actor, object, before, after);
    this.checkRecord();
  }

  /** When every run has ended and every request has arrived. */
  atRest(actors: Actor[]): void {
    const last = actors.at(-1)!;
    if (last.operation !== 'deploy' || !['succeeded', 'unchanged'].includes(last.outcome ?? '')) return;
    for (const name of last.objects) {
      const live: any = this.server.get({
        apiVersion: 'v1',
        kind: 'ConfigMap',
        metadata: { name, namespace: 'shop' },
      });
      if (live?.data.value !== last.values[name])
        this.broken.push(`order: ${name} is not as ${last.id} left it`);
    }
  }

  private recordChanged(actor: Actor, before?: KubeObject, after?: KubeObject): void {
    const [old, next] = [headIn(before), headIn(after)];
    if (!next) this.destroys.push(actor);
    if (
      !next ||
      next.revisions.at(-1)?.runId === actor.id ||
      (next.revisions.length === 0 && old?.revisions.length)
    )
      this.migrating = undefined;
    if (!next || next.epoch === old?.epoch || next.landed.at(-1)?.runId !== actor.id) return;
    if (JSON.stringify(next.landed) === JSON.stringify(old?.landed) && !next.lease) return;
    if (!old) this.newest = Math.max(-1, ...this.destroys.map(({ position }) => position));
    if (actor.position < this.newest)
      this.broken.push(`order: ${actor.id} has acquired after run-${this.newest}`);
    this.newest = Math.max(this.newest, actor.position);
    this.writer = actor;
    if (actor.operation === 'destroy' || actor.version !== this.migrating) this.migrating = undefined;
  }

  private objectChanged(actor: Actor, object: KubeObject, before?: KubeObject, after?: KubeObject): void {
    const isHook = object.kind === 'Job';
    // Nothing can stop a creation, and a hook that its own run has recorded is only clutter.
    const harmless =
      !before ||
      (isHook &&
        !after &&
        headIn(this.server.get(HEAD))?.revisions.some(
          ({ runId, unfinished }) => runId === actor.id && !unfinished,
        ));
    if (actor !== this.writer && !harmless)
      this.broken.push(
        `one writer: ${actor.id} has changed ${display(object)} after ${this.writer?.id} acquired`,
      );
    if (!isHook || before) return;
    if (this.migrated.has(actor) || this.migrating === actor.version)
      this.broken.push(`hook: ${actor.id} has run the migration of version ${actor.version} again`);
    this.migrated.add(actor);
    if (actor === this.writer || actor.version === this.writer?.version) this.migrating = actor.version;
  }

  private checkRecord(): void {
    const secret: any = this.server.get(HEAD);
    const head = headIn(secret);
    const open = (stored: any): any[] => {
      if (stored.inline !== undefined) return read(stored.inline);
      const shard: any = this.server.get({ ...HEAD, metadata: { ...HEAD.metadata, name: stored.shards[0] } });
      if (!shard) this.broken.push('named: the record has lost a shard');
      return read(shard?.data.shard);
    };
    for (const { snapshot } of head?.revisions ?? []) if (snapshot) open(snapshot);
    const entries = head ? [...open(head.inventory), ...(read(secret.data.pending) || [])] : [];
    const named = new Set(entries.map(({ ref }) => identity(ref)));
    for (const object of this.server.objects.values()) {
      if (!isBookkeeping(object) && !named.has(identity(object)))
        this.broken.push(`named: no record names ${display(object)}`);
    }
  }
}
