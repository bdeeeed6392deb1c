import { beforeAll, describe } from 'vitest';
import { hasChromium } from '../support/browser.js';
import { access } from './access.js';
import { approving } from './approving.js';
import { following } from './following.js';
import { releases } from './releases.js';
import { startSite } from './site.js';
import { tenants } from './tenants.js';

describe.skipIf(!hasChromium)('the page', () => {
  beforeAll(startSite);
  describe('approving', approving);
  describe('following a run', following);
  describe('releases', releases);
  describe('access', access);
  describe('tenants', tenants);
});
