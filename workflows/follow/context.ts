import type { FollowerTraits } from '../../activities/follow/settings.js';
import type { ResourceName } from '../../model/controller/kind.js';
import type { FollowerState } from '../../model/follow/state.js';
import type { Controller } from '../controller/controller.js';
import type { Reports } from './reports.js';

/** What the parts of a follower's workflow share. */
export interface FollowerContext {
  controller: Controller<FollowerTraits>;
  name: ResourceName;
  state: FollowerState;
  reports: Reports;
}
