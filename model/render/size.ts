import { LIMITS } from '../limits.js';

const mebibytes = (bytes: number): string => `${bytes / 2 ** 20} MiB`;

export const TOO_MANY_OBJECTS = {
  cause: `brings the render past the limit of ${String(LIMITS.objects).replace(/\B(?=\d{3}$)/, ',')} objects`,
  fix: 'split the release',
};

export const RENDER_TOO_LARGE = {
  cause: `brings the render past the limit of ${mebibytes(LIMITS.renderBytes)}`,
  fix: 'split the release',
};

export const SOURCE_TOO_LARGE = {
  cause: `brings the packed source past the limit of ${mebibytes(LIMITS.packedBytes)}`,
  fix: 'list what the deploy does not need in .windlassignore, or split the release',
};
