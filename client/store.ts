import type { ArtifactRef } from '../model/run/artifact.js';
import { WindlassError } from '../model/failure.js';
import { probeStore } from '../store/blobs/open.js';
import { FOLDERS } from '../store/envelope.js';
import type { Backend } from './backend.js';
import { execute } from './start.js';

/** Has a worker put its public key back, if that is missing, and proves that it writes where this caller reads. */
export async function checkStore(backend: Backend): Promise<void> {
  const probe = await execute<ArtifactRef>(backend, 'checkStore', {});
  await backend.uploads.readReport(probe).catch((error: unknown) => {
    if (!(error instanceof WindlassError) || error.type !== 'Unreadable') throw error;
    const cause = `the workers of "${backend.taskQueue}" do not use the artifact store ${backend.uploads.location}`;
    throw new WindlassError('NoWorker', `${cause}\n  fix: set WINDLASS_STORE to the workers' store`);
  });
}

/** Embedded, the caller is also the worker. Resolves to the store's location. */
export function checkOwnStore(): Promise<string> {
  return probeStore({}, Object.values(FOLDERS));
}

/** Workers poll, so an upload that found no usable key has met a store that was emptied, or is not theirs. */
export async function republishKey(backend: Backend, error: unknown): Promise<void> {
  if (!(error instanceof WindlassError) || (error.type !== 'NoWorker' && error.type !== 'Unreadable'))
    throw error;
  await checkStore(backend);
}

export function uploadBytes(backend: Backend, bytes: Uint8Array): Promise<ArtifactRef> {
  const upload = (): Promise<ArtifactRef> => backend.uploads.upload(bytes);
  return upload().catch((error: unknown) => republishKey(backend, error).then(upload));
}
