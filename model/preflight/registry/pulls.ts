import { messageOf } from '../../failure.js';
import { parseImage, type ImageReference } from '../../image-reference.js';
import { display, refTo } from '../../object.js';
import { containersOf } from '../../pod-template.js';
import { pullSecretsOf } from '../demands.js';
import type { Scene } from '../scene.js';
import { serviceAccountOf, type Workload } from '../workload.js';
import type { ImageAnswer } from './answer.js';
import { credentialsInSecret, type Credential } from './credentials.js';
import { isSkipped } from './hosts.js';

/** One image of one workload, and what its registry says of it. */
export interface Pull {
  workload: Workload;
  image: string;
  /** Left out when the text is no image reference. */
  answer?: ImageAnswer;
  /** Why the pod may have credentials that could not be tried. */
  doubts: string[];
}

/** The images of the pods that are new with this deploy. Those of the others are on their nodes already. */
export async function pullsOf(scene: Scene): Promise<Pull[]> {
  const fresh = scene.workloads.filter(({ rollsOut, startsPods }) => rollsOut || startsPods);
  const pulls = fresh.map(async (workload) => {
    // Admission may point an image at a mirror, or change its pull policy.
    const admitted = containersOf((await scene.trial(workload)).admitted);
    const images = containersOf(workload.spec)
      .map((container) => admitted.find(({ name }) => name === container.name) ?? container)
      .flatMap(({ image, imagePullPolicy }) =>
        typeof image === 'string' && image && imagePullPolicy !== 'Never' ? [image] : [],
      )
      .filter((image) => !isSkipped(image, scene.bundle.declarations.preflight));
    return Promise.all([...new Set(images)].map((image) => pull(scene, workload, image)));
  });
  return (await Promise.all(pulls)).flat();
}

async function pull(scene: Scene, workload: Workload, image: string): Promise<Pull> {
  const doubts: string[] = [];
  const reference = parseImage(image);
  const answer =
    reference &&
    (await scene.lookups.image(reference, () => credentialsOf(scene, workload, reference, doubts)));
  return { workload, image, answer, doubts };
}

async function credentialsOf(
  scene: Scene,
  workload: Workload,
  image: ImageReference,
  doubts: string[],
): Promise<Credential[]> {
  const { future, supply } = scene;
  const { spec, namespace } = workload;
  const doubt = (error: unknown): undefined => void doubts.push(messageOf(error));
  const account = await future
    .get(refTo('v1', 'ServiceAccount', serviceAccountOf(spec), namespace))
    .catch(doubt);
  const holders = [spec, (await scene.trial(workload)).admitted, account];
  const secrets = holders
    .flatMap((holder) => pullSecretsOf(holder, namespace))
    .map(async (ref) => {
      const secret = await future.get(ref).catch(doubt);
      if (!secret && supply.covers(ref)) doubts.push(`${display(ref)} is still to come`);
      return credentialsInSecret(secret, image);
    });
  return (await Promise.all(secrets)).flat();
}
