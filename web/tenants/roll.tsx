import type { VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { RunView } from '../../model/api/runs.js';
import type { RolledTenant, RollStatus, SampledTenant } from '../../model/roll/status.js';
import { Review } from '../approval/review.js';
import { Approval, ApprovedBy } from '../approval/vote.js';
import { get, getList, path, post } from '../data/api.js';
import { useResource } from '../data/resource.js';
import { Viewer } from '../data/session.js';
import { Changes } from '../diff/changes.js';
import { Badge } from '../parts/badge.js';
import { Form } from '../parts/form.js';
import { Facts, Heading, Portions, Section, Table } from '../parts/layout.js';
import { Loaded, Notice } from '../parts/states.js';
import { legible } from '../parts/text.js';
import { Time } from '../parts/time.js';
import { Check } from '../runs/stages.js';
import { lacksVoteOf, RollOutcome, RollProgress, rollTitle, useMayOnRolls } from './rolls.js';

const TELLING_FIRST: RolledTenant['outcome'][] = [
  'failed',
  'upgrading',
  'not-started',
  'upgraded',
  'unchanged',
  'skipped',
];

export function RollScreen({ id }: { id: string }): VNode {
  const url = path`/v1/rolls/${id}`;
  const status = useResource((signal) => get<RollStatus>(url, signal), [], 2000);
  const roll = status.value;
  return (
    <>
      <Heading title={roll ? rollTitle(roll) : id} up={{ title: 'Tenants', href: '/tenants' }}>
        {roll && <RollOutcome {...roll} />}
      </Heading>
      <Loaded resource={status}>{(found) => <Roll roll={found} url={url} reload={status.reload} />}</Loaded>
    </>
  );
}

function Roll({ roll, url, reload }: { roll: RollStatus; url: string; reload(): void }): VNode {
  const { outcome, approval, checks, step, steps } = roll;
  const may = useMayOnRolls();
  const asked = outcome === 'awaiting-approval' ? roll.planDigest : undefined;
  const { name } = useContext(Viewer);
  const whyNot = !may('approve')
    ? 'it takes a grant of "approve" on all namespaces'
    : lacksVoteOf(name, roll)
      ? undefined
      : 'you have approved this step';
  const you = { mayApprove: !whyNot, mayReject: may('approve'), whyNot };
  const decision = (planDigest?: string): VNode => (
    <Approval {...{ url, planDigest, approval, you }} onVoted={reload}>
      <strong>
        Step {step} of {steps}
      </strong>
    </Approval>
  );
  const steer = (verb: string) => (): Promise<void> => post(`${url}/${verb}`).then(reload);
  const aside = (
    <>
      <ApprovedBy approval={approval} />
      <Section title="Progress" class="card">
        <RollProgress counts={roll.counts} />
        {may('tenants') && outcome === 'running' && <Form action="Pause" onSubmit={steer('pause')} />}
        {may('tenants') && outcome === 'paused' && <Form action="Resume" onSubmit={steer('resume')} />}
      </Section>
    </>
  );
  return (
    <>
      <p class="lead" role="status">
        {legible(roll.message)}
      </p>
      <div class="card about">
        <Facts
          of={{
            'Requested by': roll.requestedBy,
            Pool: roll.pool,
            Revision: roll.to?.revision && <code>{roll.to.revision}</code>,
            Step: step > 0 && `${step} of ${steps}`,
            Started: <Time at={roll.startedAt} />,
            Undoes: roll.undoes && <a href={path`/rolls/${roll.undoes}`}>{roll.undoes}</a>,
            Roll: <code>{roll.id}</code>,
          }}
        />
      </div>
      <Review drawn={asked} asked={asked} decision={Boolean(asked) && decision} aside={aside}>
        {roll.sample.length > 0 && <Sample url={url} size={roll.sample.length} />}
        {checks.length > 0 && (
          <Section title="Checks">
            <div class="stages">
              {checks.map((check) => (
                <div class="card">
                  <Check check={check} />
                </div>
              ))}
            </div>
          </Section>
        )}
        {roll.tenants.length > 0 && <Tenants tenants={roll.tenants} />}
      </Review>
    </>
  );
}

/** What the roll changes, as planned for a few of its tenants. */
function Sample({ url, size }: { url: string; size: number }): VNode {
  const sample = useResource(
    (signal) =>
      getList<SampledTenant & { plan?: Pick<RunView, 'changes' | 'incomplete'> }>(`${url}/sample`, signal),
    [size],
  );
  return (
    <Section title="Changes in a sample">
      <Loaded resource={sample}>
        {({ items }) => (
          <>
            {items.map(({ name, trouble, plan }) => {
              const gap = trouble ?? (plan ? plan.incomplete : 'Its plan is no longer kept.');
              return (
                gap && (
                  <Notice tone="warn" title={`Tenant ${name}`}>
                    {legible(gap)}
                  </Notice>
                )
              );
            })}
            <Changes changes={items.flatMap(({ plan }) => plan?.changes ?? [])} />
          </>
        )}
      </Loaded>
    </Section>
  );
}

function Tenants({ tenants }: { tenants: RolledTenant[] }): VNode {
  const rank = ({ outcome }: RolledTenant): number => TELLING_FIRST.indexOf(outcome);
  return (
    <Section title="Tenants">
      <Portions of={tenants.toSorted((a, b) => rank(a) - rank(b))} size={50}>
        {(shown) => (
          <Table
            rows={shown}
            keyOf={({ namespace, name }) => `${namespace}/${name}`}
            columns={{
              Tenant: ({ namespace, name }) => <a href={path`/tenants/${namespace}/${name}`}>{name}</a>,
              Outcome: ({ outcome }) => <Badge state={outcome} />,
              Why: ({ message }) => legible(message),
            }}
          />
        )}
      </Portions>
    </Section>
  );
}
