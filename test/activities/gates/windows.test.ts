import { expect, test } from 'vitest';
import { closedUntil } from '../../../activities/gates/windows.js';
import { windowsInKnownZones } from '../../../model/gates/window.js';

const inBerlin = (...windows: object[]) =>
  windowsInKnownZones.parse(windows.map((window) => ({ timeZone: 'Europe/Berlin', ...window })));
const office = inBerlin({ days: ['mon', 'tue', 'wed', 'thu', 'fri'], from: '09:00', to: '17:00' });
const fridayNight = inBerlin({ days: ['fri'], from: '22:00', to: '02:00' });
const newYork = inBerlin({ from: '09:00', to: '17:00', timeZone: 'America/New_York' });

// In 2026, Berlin's clocks change on 29 March and 25 October, and New York's first on 8 March.
test.each([
  ['opens on the minute', [office], '2026-03-27T09:00:00+01:00', undefined],
  [
    'closes on the minute, and the clocks go forward',
    [office],
    '2026-03-27T17:00:00+01:00',
    '2026-03-30T09:00:00+02:00',
  ],
  ['the clocks go back', [office], '2026-10-24T12:00:00+02:00', '2026-10-26T09:00:00+01:00'],
  ['goes on past midnight', [fridayNight], '2026-06-06T01:59:00+02:00', undefined],
  [
    'belongs to the day on which it opens',
    [fridayNight],
    '2026-06-05T01:00:00+02:00',
    '2026-06-05T22:00:00+02:00',
  ],
  ['a whole day, in its own zone', [inBerlin({ days: ['sun'] })], '2026-06-07T23:59:30+02:00', undefined],
  ['and not in UTC', [inBerlin({ days: ['sun'] })], '2026-06-07T22:30:00Z', '2026-06-14T00:00:00+02:00'],
  [
    'a time that is skipped',
    [inBerlin({ from: '02:30', to: '05:00' })],
    '2026-03-29T00:00:00Z',
    '2026-03-29T03:30:00+02:00',
  ],
  [
    'a time that occurs twice',
    [inBerlin({ from: '02:30', to: '05:00' })],
    '2026-10-24T23:00:00Z',
    '2026-10-25T02:30:00+02:00',
  ],
  [
    'any of one list',
    [[...office, ...fridayNight]],
    '2026-06-05T18:00:00+02:00',
    '2026-06-05T22:00:00+02:00',
  ],
  ['all of several lists', [office, newYork], '2026-03-10T10:00:00+01:00', '2026-03-10T09:00:00-04:00'],
  ['lists with no time in common', [office, fridayNight], '2026-06-05T10:00:00+02:00', 'never'],
])('windows: %s', (_, lists, now, until) => {
  expect(closedUntil(lists, Date.parse(now))).toBe(until);
});

test.each([
  { timeZone: 'Europe/Atlantis' },
  { timeZone: '+01:00' },
  { from: '9am' },
  { from: 540 },
  { days: [] },
])('the window %j is refused', (window) => expect(() => inBerlin(window)).toThrow());
