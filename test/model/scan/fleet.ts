/** Builders for the objects that a scan reads. */
const DELETING = { deletionTimestamp: '2026-01-01T00:00:00Z' };

export function node(name: string, { capacity = {}, id = `fake://${name}`, deleting = false } = {}): any {
  const metadata = { name, ...(deleting && DELETING) };
  return { apiVersion: 'v1', kind: 'Node', metadata, spec: { providerID: id }, status: { capacity } };
}

interface ClaimOptions {
  kind?: 'NodeClaim' | 'Machine';
  capacity?: object;
  requests?: object;
  id?: string;
  initialized?: string;
  deleting?: boolean;
}

export function claim(name: string, options: ClaimOptions = {}): any {
  const { kind = 'NodeClaim', capacity = {}, requests = capacity, id = `fake://${name}` } = options;
  const type = kind === 'Machine' ? 'MachineInitialized' : 'Initialized';
  return {
    apiVersion: kind === 'Machine' ? 'karpenter.sh/v1alpha5' : 'karpenter.sh/v1',
    kind,
    metadata: { name, ...(options.deleting && DELETING) },
    spec: { resources: { requests } },
    status: { providerID: id, capacity, conditions: [{ type, status: options.initialized ?? 'True' }] },
  };
}
