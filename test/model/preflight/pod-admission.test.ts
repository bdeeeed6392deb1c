import type { PodAnswer } from '../../../model/preflight/lookups.js';
import { at } from '../../../model/object.js';
import { deployment, namespace } from '../../support/objects.js';
import { changed, object, table, unchanged, unverified } from './world.js';

const api = deployment('api');
const hostile = deployment('api', { podSpec: { hostNetwork: true } });
const answer = (given: PodAnswer) => ({ dryRunPod: async () => given });
const denies = (message: string) => answer({ refused: 'denied', message });
const level = (name: string) => namespace('shop', { labels: { 'pod-security.kubernetes.io/enforce': name } });
const range = (cpu: string) =>
  object('v1', 'LimitRange', 'limits', { spec: { limits: [{ type: 'Container', max: { cpu } }] } });
const large = deployment('api', { container: { resources: { limits: { cpu: '2' } } } });
const account = object('v1', 'ServiceAccount', 'api');
const withAccount = deployment('api', { podSpec: { serviceAccountName: 'api' } });
const POLICY = "ValidatingAdmissionPolicy 'rules' with binding 'rules' denied request: ";
const policy = object('admissionregistration.k8s.io/v1', 'ValidatingAdmissionPolicy', 'rules', {
  spec: {
    matchConstraints: { resourceRules: [{ apiGroups: [''], resources: ['pods'], operations: ['CREATE'] }] },
  },
});
const REFUSED = /^block Deployment\/shop\/api would have its pods refused: /;
const gap = (why: string) =>
  new RegExp(`^warn Namespace/shop may refuse the pods of Deployment/shop/api .*: ${why}`);

table('pod-admission', [
  ['a refused pod blocks', { plan: [api], answers: denies(`${POLICY}no`) }, REFUSED],
  [
    'a quota denial is left to the quota check',
    { plan: [api], answers: answer({ refused: 'quota', message: 'exceeded' }) },
  ],
  [
    'a workload that starts no pod is not tried',
    { plan: [unchanged(api), deployment('idle', { replicas: 0 })], answers: denies('no') },
  ],
  [
    'one that grows is',
    { plan: [changed(deployment('api', { replicas: 0 }), api)], answers: denies('no') },
    REFUSED,
  ],
  [
    'in a namespace that is still to come, Pod Security is worked out, and the rest is said to be unknown',
    { plan: [level('baseline'), unverified(hostile)] },
    /^block .* Pod Security "baseline" asks for no host namespaces/,
    gap('the namespace is still to come'),
  ],
  [
    'so are its LimitRanges',
    { plan: [namespace('shop'), unverified(range('1')), unverified(large)] },
    /^block .* container "main" must have a cpu limit of at most 1 \(LimitRange limits\)/,
    gap('the namespace'),
  ],
  [
    'a worker that may not create pods falls back on the same',
    { plan: [hostile], live: [level('baseline')], answers: answer({ unanswered: 'not allowed' }) },
    REFUSED,
    gap('not allowed'),
  ],
  [
    'a level that this deploy raises counts',
    { plan: [changed(namespace('shop'), level('baseline')), hostile] },
    REFUSED,
  ],
  [
    'it warns of a running workload',
    { plan: [changed(namespace('shop'), level('baseline')), unchanged(hostile)] },
    /^warn .* would have its next pods refused/,
  ],
  [
    'a level that this deploy lowers no longer counts',
    {
      plan: [changed(level('baseline'), namespace('shop')), hostile],
      answers: denies('violates PodSecurity "baseline:latest"'),
    },
    gap('this deploy changes the Pod Security level'),
  ],
  [
    'nor does a LimitRange that it widens',
    {
      plan: [changed(range('1'), range('4')), large],
      answers: denies('maximum cpu usage per Container is 1'),
    },
    gap('this deploy changes the LimitRanges'),
  ],
  [
    'nor a policy that it changes',
    { plan: [changed(policy, policy), api], answers: denies(`${POLICY}no`) },
    gap('as the cluster is today'),
    gap('this deploy changes ValidatingAdmissionPolicy/rules'),
  ],
  [
    'a pod whose account is still to come is tried without it',
    {
      plan: [account, withAccount],
      answers: {
        dryRunPod: async (pod) =>
          at(pod, 'spec', 'serviceAccountName') ? { pod } : { refused: 'denied', message: 'no' },
      },
    },
    REFUSED,
    gap('their ServiceAccount is still to come'),
  ],
  [
    'a refusal of the stand-in account does not block',
    { plan: [account, withAccount], answers: denies(`${POLICY}the default service account is banned`) },
    gap('as the cluster is today'),
    gap('their ServiceAccount'),
  ],
  [
    "a custom resource's controller may still mend its pod",
    { plan: [object('example.com/v1', 'Rollout', 'api', { spec: api.spec })], answers: denies('no') },
    /^warn Rollout\/shop\/api would have its pods refused/,
  ],
]);
