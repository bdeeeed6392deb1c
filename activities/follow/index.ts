export { findFollowedDrift, findLostRuns } from './observe.js';
export { reportCommitStatus, reportToSlack } from './report.js';
export { readFollowerResource, readFollowerSettings } from './settings.js';
export { findFollowerHome, haveSameSource, pollRemote } from './source.js';
