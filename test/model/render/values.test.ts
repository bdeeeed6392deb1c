import { expect, test } from 'vitest';
import { integersOf, parseSet, parseSetJson, parseSetString } from '../../../model/render/set-flags.js';
import { assign, mergeValues } from '../../../model/render/values.js';

test.each([
  ['a=1,b.c=x', { a: 1, b: { c: 'x' } }],
  ['a=007,b=1.5,c=TRUE,d=null,e=,f=-3', { a: '007', b: '1.5', c: true, d: null, e: '', f: -3 }],
  ['a={x,2}', { a: ['x', 2] }],
  ['a[1].b=x', { a: [null, { b: 'x' }] }],
  ['a\\.b=x\\,y,c=d=e', { 'a.b': 'x,y', c: 'd=e' }],
  ['id=9007199254740993', { id: '9007199254740993' }],
])('--set %s', (text, expected) => {
  expect(assign({}, parseSet(text))).toEqual(expected);
});

test.each(['', 'hunter22', 'a=1,hunter22', '=x', 'a..b=1', 'a[x]=1', 'a[99999999]=1', 'a={1'])(
  '--set %j is refused, unquoted',
  (text) => {
    expect(() => parseSet(text)).toThrow(/^--set: expected KEY=VALUE(?!.*hunter22)/s);
  },
);

test('maps merge, lists are replaced, and a null stays', () => {
  expect(mergeValues({ a: { b: 1, c: [1, 2] }, d: 1 }, { a: { c: [3] }, d: null })).toEqual({
    a: { b: 1, c: [3] },
    d: null,
  });
});

test('an index changes one entry of a list, and leaves the original alone', () => {
  const base = { list: [{ a: 1, b: 1 }, 2] };
  expect(assign(base, parseSet('list[0].a=5'))).toEqual({ list: [{ a: 5, b: 1 }, 2] });
  expect(base.list[0]).toEqual({ a: 1, b: 1 });
});

test('a whole object of --set-json is merged', () => {
  const merged = assign({ a: { b: 1 }, c: { d: 1 } }, parseSetJson('{"a":{"e":[2]},"c":{},"f":{}}'));
  expect(merged).toEqual({ a: { b: 1, e: [2] }, c: { d: 1 }, f: {} });
});

test('no key reaches a prototype', () => {
  mergeValues(assign({}, parseSet('__proto__.polluted=1,constructor.prototype.polluted=1')));
  expect({}).not.toHaveProperty('polluted');
});

test('only the integers of --set that still stand are integers to Helm', () => {
  const assignments = [
    ...parseSetJson('j=1'),
    ...parseSet('a\\.b=1,c=2,c=text,d={x,4},e=9007199254740993'),
    ...parseSetString('e=9007199254740993'),
  ];
  expect(integersOf(assignments, assign({}, assignments)).map(({ path }) => path)).toEqual([
    ['a.b'],
    ['d', 1],
  ]);
});

test.each(['', 'hunter22', 'a=hunter22', 'a={"b":hunter22}', 'a=1,hunter22', '["hunter22"]'])(
  '--set-json %j is refused, unquoted',
  (text) => {
    expect(() => parseSetJson(text)).toThrow(/^--set-json: expected KEY=JSON(?!.*hunter22)/s);
  },
);
