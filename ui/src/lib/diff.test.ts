import { expect, test } from 'vitest';
import { diffLines } from './diff';

test('a line of the file that looks like a header is still shown', () => {
  const diff =
    '--- a\n+++ b\n@@ -1,2 +1,2 @@\n keep\r\n--- old\n+++ new\n@@ -9 +9 @@\n+end\n\\ No newline at end of file\n';
  expect(diffLines(diff)).toEqual([
    { kind: 'kept', text: 'keep' },
    { kind: 'removed', text: '-- old' },
    { kind: 'added', text: '++ new' },
    { kind: 'gap', text: '' },
    { kind: 'added', text: 'end' },
  ]);
});

test('text that is no diff is shown as it is', () => {
  expect(diffLines('-not text\n')).toEqual([{ kind: 'kept', text: '-not text' }]);
});
