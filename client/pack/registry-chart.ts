import { invalidInput } from '../../model/failure.js';
import { projectSource, type ProjectSource } from '../../model/project/source.js';
import { withoutLogin } from '../../model/render/git-remote.js';

export const STRAY_VERSION = {
  place: '--version',
  cause: 'is only for a chart that is given as -f oci://...',
};

export const isRegistryChart = (path: string): boolean => path.startsWith('oci://');

/** The sources for the oci:// references among the paths. As for Helm, a tag may stand in place of `--version`. */
export function registryCharts(paths: readonly string[], given: string | undefined): ProjectSource[] {
  const references = paths.filter(isRegistryChart);
  if (given !== undefined && references.length === 0) throw invalidInput(STRAY_VERSION);
  return references.map((reference) => {
    const [, chart, tag] = /^(.*?)(?::([^:/]+))?$/s.exec(reference) ?? [];
    const place = withoutLogin(reference);
    // A tag cannot hold the "+" of a version's build, so Helm writes it as "_".
    const version = tag?.replace('_', '+') ?? given ?? '';
    if (given !== undefined && given !== version)
      throw invalidInput({
        place,
        cause: `has a tag that is not ${given}`,
        fix: 'give the tag or --version',
      });
    const source = projectSource.safeParse({ helm: { name: 'chart', chart, version } });
    if (source.success) return source.data;
    throw invalidInput({ place, cause: 'needs an exact version', fix: 'give one, as in --version 1.2.3' });
  });
}
