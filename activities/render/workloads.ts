import type { SourceTypes } from '../../model/project/source.js';
import { buildWorkload } from '../../model/workloads/source.js';
import type { Renderer } from './renderer.js';

export const renderWorkloads: Renderer<SourceTypes['workloads']> = async (entries, { job, image, warn }) => {
  const namespace = job.namespaceGiven ? job.release.namespace : undefined;
  return entries.flatMap((entry, index) => {
    const place = `workloads[${index}]`;
    const { manifests, warnings } = buildWorkload(entry, { namespace, image });
    for (const warning of warnings) warn(place, `warns: ${warning}`, 'set replicas to 2 or more');
    // Later steps change objects in place.
    return manifests.map((object) => ({ value: structuredClone(object), place }));
  });
};
