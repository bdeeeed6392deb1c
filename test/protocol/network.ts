import { identity, type ObjectRef } from '../../model/kubernetes/object.js';
import { ApiServer } from './api-server.js';
import type { Clock } from './clock.js';
import { type Actor, HEAD, Invariants, isBookkeeping } from './invariants.js';
import { type Call, type Fault, LEASE_MS } from './scenario.js';

/** One try of one activity, on some worker. */
export interface Attempt {
  actor: Actor;
  /** While it is frozen, or for ever once it has crashed, it sends and hears nothing. */
  silentUntil: number;
  /** When the record that it has last heard of was read. */
  informedAt: number;
  strike(fault: Fault): void;
}

const never = new Promise<never>(() => {});

/** Carries calls to the API server and to Temporal, and breaks those that the scenario picks. */
export class Network {
  readonly server: ApiServer;
  readonly invariants: Invariants;
  private readonly calls = new Map<string, number>();
  private readonly deletedAt = new Map<string, number>();
  private messages = 0;

  constructor(
    private readonly clock: Clock,
    private readonly latencies: number[],
    private readonly refusal: (reason: string) => Error,
    private readonly destroyedSince: (time: number) => boolean,
  ) {
    this.server = new ApiServer(refusal);
    this.invariants = new Invariants(this.server);
  }

  /** What the activities see of the cluster. */
  cluster(attempt: Attempt): object {
    const { server } = this;
    const write = (verb: string, ref: ObjectRef, body: any, options: any) => {
      if (options?.dryRun) return Promise.resolve().then(() => server.write(verb, ref, body, options).after);
      const { informedAt } = attempt;
      return this.call(attempt, this.kindOf(verb, ref, body), () => {
        if (server.creates(verb, body) && this.isOutlived(ref, informedAt)) throw this.refusal('unavailable');
        const change = server.write(verb, ref, body, options);
        if (change.before && !change.after) this.deletedAt.set(identity(ref), this.clock.now());
        this.invariants.landed(attempt.actor, change);
        return verb === 'delete' ? change.before !== undefined : change.after;
      });
    };
    const get = async (ref: ObjectRef) => {
      if (ref.kind === 'Namespace') return ref;
      const [object, at] = await this.call(
        attempt,
        'read',
        () => [server.get(ref), this.clock.now()] as const,
      );
      if (identity(ref) === identity(HEAD)) attempt.informedAt = at;
      return object;
    };
    return {
      get,
      getMany: async (refs: ObjectRef[]) => {
        const found = await Promise.all(refs.map(get));
        return new Map(found.flatMap((object) => (object ? [[identity(object), object]] : [])));
      },
      list: (query: any) =>
        query.kind === 'Secret' ? this.call(attempt, 'read', () => server.list(query)) : Promise.resolve([]),
      apply: (object: any, options: any) => write('apply', object, object, options),
      create: (object: any, options: any) => write('create', object, object, options),
      replace: (object: any, options: any) => write('replace', object, object, options),
      patch: (ref: ObjectRef, body: any, options: any) => write('patch', ref, body, options),
      delete: (ref: ObjectRef, options: any) => write('delete', ref, undefined, options),
      identity: async () => 'cluster',
      discovery: { resource: async () => ({ namespaced: true }) },
    };
  }

  /**
   * What the protocol assumes, since Kubernetes cannot tell a late creation from a new one. It does not arrive after its
   * object has been made and deleted by others, and that of the record itself does not outlast a destroy.
   */
  isOutlived(ref: ObjectRef, informedAt: number): boolean {
    const slow = ref.kind === 'Secret' && this.clock.now() - informedAt > LEASE_MS / 2;
    return (
      (this.deletedAt.get(identity(ref)) ?? -1) >= informedAt || (slow && this.destroyedSince(informedAt))
    );
  }

  private kindOf(verb: string, ref: ObjectRef, body: any): Call {
    if (verb === 'delete') return identity(ref) === identity(HEAD) ? 'record deletion' : 'deletion';
    if (isBookkeeping(ref)) return 'record write';
    return this.server.creates(verb, body) ? 'creation' : 'update';
  }

  async call<T>(attempt: Attempt, call: Call, act: () => T): Promise<T> {
    await this.awake(attempt);
    const key = `${attempt.actor.id} ${call}`;
    const nth = this.calls.get(key) ?? 0;
    this.calls.set(key, nth + 1);
    const fault = attempt.actor.faults.find((each) => each.call === call && each.nth === nth);
    const delay = (network: Fault['network']) =>
      this.clock.sleep(
        this.latencies[this.messages++ % this.latencies.length] + (fault?.network === network ? fault.ms : 0),
      );
    const answer = delay('stalls the request')
      .then(() => structuredClone(act()))
      .finally(() => delay('stalls the reply'));
    if (fault) attempt.strike(fault);
    try {
      if (
        fault?.worker !== 'gives up' &&
        fault?.worker !== 'is cancelled' &&
        fault?.network !== 'loses the reply'
      )
        return await answer;
      answer.catch(() => {});
      await this.clock.sleep(200);
      throw Object.assign(this.refusal('unavailable'), { mayHaveLanded: call !== 'read' });
    } finally {
      await this.awake(attempt);
    }
  }

  private async awake({ silentUntil }: Attempt): Promise<void> {
    const left = silentUntil - this.clock.now();
    if (left > 0) await (left === Infinity ? never : this.clock.sleep(left));
  }
}
