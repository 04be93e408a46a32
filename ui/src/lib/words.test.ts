import { expect, test } from 'vitest';
import { duration, placeOf, sentence } from './words';

test.each([
  ['give a port', 'Give a port.'],
  [new Error('it broke; try again'), 'It broke; try again.'],
  ['Already one.', 'Already one.'],
  ['https_proxy is malformed', 'https_proxy is malformed.'],
  ['proxy.corp.test refused', 'proxy.corp.test refused.'],
  ['kubectl holds the lock', 'kubectl holds the lock.'],
])('%s becomes a sentence, and names keep their case', (error, expected) => {
  expect(sentence(error)).toBe(expected);
});

test('a problem is placed as exactly as it is known', () => {
  const problem = { file: '/a', line: 3, column: null, message: '' };
  expect(placeOf(problem)).toBe('/a, line 3');
  expect(placeOf({ ...problem, column: 7 })).toBe('/a, line 3, column 7');
});

test('long times are in seconds', () => {
  expect([999, 2540].map(duration)).toEqual(['999 ms', '2.5 s']);
});
