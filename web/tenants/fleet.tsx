import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { TenantItem } from '../../model/api/resources.js';
import { grouped } from '../../model/data/keyed.js';
import { getList, path } from '../data/api.js';
import { useResource } from '../data/resource.js';
import type { Tone } from '../parts/badge.js';
import { Filter, Heading, Portions, Section, Table } from '../parts/layout.js';
import { Empty, Loaded } from '../parts/states.js';
import { legible } from '../parts/text.js';
import { Phase, TONE_OF_PHASE } from './phase.js';
import { RecentRolls } from './rolls.js';

const versionOf = ({ pool, version }: TenantItem): string => (version ? `${pool} ${version}` : 'none yet');
const phaseOf = ({ phase }: TenantItem): string => phase;

export function FleetScreen(): VNode {
  const fleet = useResource((signal) => getList<TenantItem>('/v1/tenants', signal), [], 10_000);
  return (
    <>
      <Heading title="Tenants" />
      <Loaded resource={fleet}>
        {({ items }) =>
          items.length > 0 ? (
            <Fleet tenants={items} />
          ) : (
            <Empty title="No tenants yet">
              Create one with <code>windlass tenant create</code>, or with <code>POST /v1/tenants</code>.
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

function Fleet({ tenants }: { tenants: TenantItem[] }): VNode {
  const [phase, setPhase] = useState<string>();
  const [version, setVersion] = useState<string>();
  const [words, setWords] = useState('');
  const matching = tenants.filter(
    (tenant) =>
      phaseOf(tenant) === (phase ?? phaseOf(tenant)) &&
      versionOf(tenant) === (version ?? versionOf(tenant)) &&
      `${tenant.namespace}/${tenant.name}`.includes(words),
  );
  return (
    <>
      <div class="stages">
        <Breakdown
          title="By phase"
          of={tenants.map(phaseOf)}
          tones={TONE_OF_PHASE}
          chosen={phase}
          onChoose={setPhase}
        />
        <Breakdown title="By version" of={tenants.map(versionOf)} chosen={version} onChoose={setVersion} />
      </div>
      <RecentRolls />
      <Section title="Fleet">
        <div class="tools">
          <span class="muted" role="status">
            {matching.length} of {tenants.length}
          </span>
          <Filter label="Filter tenants" onInput={setWords} />
        </div>
        {matching.length === 0 ? (
          <Empty title="No tenant matches" />
        ) : (
          <Portions of={matching}>{(shown) => <TenantTable tenants={shown} />}</Portions>
        )}
      </Section>
    </>
  );
}

interface BreakdownProps {
  title: string;
  /** One value for each tenant. */
  of: string[];
  tones?: Record<string, Tone>;
  chosen?: string;
  onChoose(value?: string): void;
}

/** How many tenants have each value. Each row narrows the fleet to its own. */
function Breakdown({ title, of: values, tones, chosen, onChoose }: BreakdownProps): VNode {
  const groups = grouped(values, (value) => value);
  // The chosen one stays when its last tenant has left it, so that it can still be let go.
  const names = [...new Set([...groups.keys(), ...(chosen ? [chosen] : [])])];
  return (
    <Section title={title} class="card breakdown">
      {names
        .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }))
        .map((name) => (
          <button
            key={name}
            class={tones?.[name] ?? 'busy'}
            aria-pressed={name === chosen}
            onClick={() => onChoose(name === chosen ? undefined : name)}
          >
            <span>{name}</span>
            <progress value={groups.get(name)?.length ?? 0} max={values.length} aria-hidden />
            <b>{groups.get(name)?.length ?? 0}</b>
          </button>
        ))}
    </Section>
  );
}

function TenantTable({ tenants }: { tenants: TenantItem[] }): VNode {
  const isWell = ({ phase, applied }: TenantItem): boolean => phase === 'Running' && applied !== false;
  return (
    <Table
      rows={tenants}
      keyOf={({ namespace, name }) => `${namespace}/${name}`}
      columns={{
        Tenant: ({ namespace, name }) => <a href={path`/tenants/${namespace}/${name}`}>{name}</a>,
        Namespace: ({ namespace }) => namespace,
        Phase: (tenant) => <Phase {...tenant} />,
        Pool: ({ pool }) => pool,
        Version: ({ version }) => version && <code>{version}</code>,
        Plan: ({ plan }) => plan,
        Why: (tenant) =>
          !isWell(tenant) && tenant.message && <span class="brief">{legible(tenant.message)}</span>,
      }}
    />
  );
}
