import { FIELD_MANAGER } from '../../model/kubernetes/names.js';
import type { Fields, KubeObject, ObjectRef } from '../../model/kubernetes/object.js';
import { isApiError } from '../kubernetes/api-error.js';
import type { Cluster } from '../kubernetes/cluster.js';

/** No live object has this version, and a creation ignores it: as a precondition it means "only if absent". */
const ABSENT = '1';
const MOST_CONFLICTS = 20;
const LINGER_MS = 5000;
const TOUCH = {
  manager: `${FIELD_MANAGER}-fence`,
  operation: 'Update',
  fieldsType: 'FieldsV1',
  fieldsV1: { 'f:metadata': { 'f:annotations': { 'f:windlass.dev/fence': {} } } },
};

export type WriteRequest =
  | { verb: 'apply' | 'replace'; object: KubeObject; fieldManager?: string }
  | { verb: 'merge' | 'strategic'; metadata?: Fields; spec?: Fields; fieldManager?: string }
  | { verb: 'delete' };

/** Sends a request on the condition that the object is as it was last seen, and resolves to what it now is. */
export type Send = (request: WriteRequest) => Promise<KubeObject>;

/** Throws Fenced once the run has lost its right to write. With `recent`, an answer of a moment ago will do. */
export type Confirm = (recent?: boolean) => Promise<void>;

/**
 * The only way in which a run changes an object. Each request carries a version of the object that was read before
 * the run's right to write was confirmed. Whoever takes that right away then gives the object a new version, on which a
 * stalled request fails. A creation has no version to carry: see model/release/pending.ts.
 */
export class Fence {
  /** A request has failed without a clear answer, and may yet land. */
  unanswered = false;
  private readonly lingering = new AbortController();

  constructor(
    private readonly cluster: Cluster,
    private readonly confirm: Confirm,
    private readonly signal?: AbortSignal,
  ) {
    // A request that is on its way when the run is cancelled gets a moment to land, so that the record can be exact.
    signal?.addEventListener(
      'abort',
      () => setTimeout(() => this.lingering.abort(signal.reason), LINGER_MS).unref(),
      {
        once: true,
      },
    );
  }

  /**
   * Reads the object, confirms, and lets `decide` send what is due. After a conflict it begins again. `known` saves
   * the first read, and must be from before the last confirmation: from the plan, or from `observe`.
   */
  async change<T>(
    ref: ObjectRef,
    decide: (live: KubeObject | undefined, send: Send) => Promise<T> | T,
    known?: { live?: KubeObject },
  ): Promise<T> {
    for (let conflicts = 0; ; conflicts++, known = undefined) {
      let live = known ? known.live : await this.cluster.get(ref, { signal: this.signal });
      await this.confirm(known !== undefined);
      try {
        return await decide(live, async (request) => (live = await this.send(ref, request, live)));
      } catch (error) {
        this.unanswered ||= isApiError(error) && error.mayHaveLanded;
        if (!isApiError(error, 'conflict') || conflicts === MOST_CONFLICTS) throw error;
      }
    }
  }

  /** Deletes the object of this UID, if it is there and `isDue`. Says whether it did. */
  delete(
    { ref, uid }: { ref: ObjectRef; uid?: string },
    isDue: (live: KubeObject) => boolean = () => true,
    known?: { live?: KubeObject },
  ): Promise<boolean> {
    const decide = async (live: KubeObject | undefined, send: Send): Promise<boolean> =>
      live !== undefined &&
      live.metadata.uid === uid &&
      isDue(live) &&
      Boolean(await send({ verb: 'delete' }));
    return this.change(ref, decide, known);
  }

  /** Reads many objects at once, so that each can be `known` to a change. */
  async observe(refs: readonly ObjectRef[]): Promise<Map<string, KubeObject>> {
    const live = await this.cluster.getMany(refs, { signal: this.signal });
    await this.confirm();
    return live;
  }

  /** Gives an object a new version and leaves it as it was. No controller or policy takes note of a field manager. */
  touch(ref: ObjectRef): Promise<void> {
    return this.change(ref, async (live, send) => {
      if (!live) return;
      const others = (live.metadata.managedFields ?? []).filter(({ manager }) => manager !== TOUCH.manager);
      // An empty list would leave the managers as they are.
      const steps = [
        [...others, { ...TOUCH, apiVersion: live.apiVersion }],
        others.length > 0 ? others : [{}],
      ];
      for (const managedFields of steps) await send({ verb: 'merge', metadata: { managedFields } });
    });
  }

  private async send(
    ref: ObjectRef,
    request: WriteRequest,
    live: KubeObject | undefined,
  ): Promise<KubeObject> {
    this.signal?.throwIfAborted();
    const { uid, resourceVersion = ABSENT } = live?.metadata ?? {};
    const { signal } = this.lingering;
    if (request.verb === 'delete') {
      await this.cluster.delete(ref, { uid, resourceVersion, signal });
      return { ...ref, metadata: { name: ref.metadata.name, namespace: ref.metadata.namespace } };
    }
    if ('object' in request) {
      const { verb, object, fieldManager } = request;
      // Without the UID, an apply that finds its object gone would make it again.
      const now = await this.cluster[verb](
        { ...object, metadata: { ...object.metadata, uid, resourceVersion } },
        { fieldManager, signal },
      );
      // If its reply was lost, the answer to a replacement is a later read.
      if (verb === 'replace') await this.confirm();
      return now;
    }
    const { verb: type, metadata, spec, fieldManager } = request;
    return this.cluster.patch(
      ref,
      { metadata: { ...metadata, resourceVersion }, spec },
      { signal, type, fieldManager },
    );
  }
}
