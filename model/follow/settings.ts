import * as z from 'zod';
import { loopSettings } from '../controller/settings.js';
import { namespaceName } from '../release/release.js';
import { duration } from '../text/duration.js';

const text = z.string().min(1);
const url = z.url({ protocol: /^https?$/, error: 'expected an http or https URL' });

const commitStatus = z.strictObject({
  provider: z.enum(['github', 'gitlab']),
  remotes: z.array(text).min(1).describe('The git URLs that it hosts; "*" matches any text.'),
  apiUrl: url.describe(
    'Such as https://api.github.com or https://gitlab.com/api/v4. Only it gets the token.',
  ),
  tokenFile: text,
});
export type CommitStatusSettings = z.infer<typeof commitStatus>;

/** The `followers` section of the worker's configuration. */
export const followerSettings = z.strictObject({
  resources: z
    .strictObject({
      cluster: text.optional().describe("Default: the worker's default cluster."),
      namespaces: z.array(namespaceName).min(1).optional().describe('Those that are served. Default: all.'),
      trustedNamespaces: z
        .array(namespaceName)
        .default([])
        .describe('A resource in one of these may deploy beyond its own namespace and cluster.'),
    })
    .optional()
    .describe('With --watch, serves GitFollower resources.'),
  commitStatus: z.array(commitStatus).default([]).describe('The first whose remotes match is told.'),
  slack: z
    .strictObject({ urlFile: text.describe("Holds an incoming webhook's URL, which is its password.") })
    .optional(),
  uiUrl: url.optional().describe('The Temporal UI, for links to runs. Default: that of notifications.'),
  shortestInterval: duration.default('1s').describe('No follower asks its remote more often by itself.'),
  ...loopSettings,
});
export type FollowerSettings = z.infer<typeof followerSettings>;
