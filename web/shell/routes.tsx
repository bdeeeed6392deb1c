import type { VNode } from 'preact';
import { WaitingScreen } from '../approval/waiting.js';
import { Heading } from '../parts/layout.js';
import { Empty } from '../parts/states.js';
import { PromoteScreen } from '../releases/promote.js';
import { ReleaseScreen } from '../releases/release.js';
import { ReleasesScreen } from '../releases/releases.js';
import { RevisionDiffScreen } from '../releases/revision-diff.js';
import { RunScreen } from '../runs/run.js';
import { RunsScreen } from '../runs/runs.js';
import { FleetScreen } from '../tenants/fleet.js';
import { RollScreen } from '../tenants/roll.js';
import { TenantScreen } from '../tenants/tenant.js';

function segmentsOf(pathname: string): string[] {
  try {
    return pathname.split('/').filter(Boolean).map(decodeURIComponent);
  } catch {
    return [pathname];
  }
}

export function Route({ url }: { url: string }): VNode {
  const { pathname, searchParams } = new URL(url, location.origin);
  const [section, first = '', second = '', ...rest] = segmentsOf(pathname);
  const query = (name: string): string | undefined => searchParams.get(name) ?? undefined;
  const place = { namespace: first, name: second, cluster: query('cluster') };
  const pattern = [section, first && '*', second && '*', ...rest].filter(Boolean).join('/');

  switch (pattern) {
    case '':
      return <WaitingScreen />;
    case 'runs':
      return <RunsScreen />;
    case 'runs/*':
      return <RunScreen id={first} />;
    case 'releases':
      return <ReleasesScreen />;
    case 'releases/*/*':
      return <ReleaseScreen place={place} />;
    case 'releases/*/*/diff':
      return <RevisionDiffScreen place={place} from={query('from')} to={query('to')} />;
    case 'releases/*/*/promote':
      return <PromoteScreen place={place} />;
    case 'tenants':
      return <FleetScreen />;
    case 'tenants/*/*':
      return <TenantScreen {...place} />;
    case 'rolls/*':
      return <RollScreen id={first} />;
    default:
      return (
        <>
          <Heading title="No such page" />
          <Empty title="Nothing is at this address">
            <a href="/">See what is waiting for you</a>
          </Empty>
        </>
      );
  }
}
