export interface DiffLine {
  kind: 'added' | 'removed' | 'kept' | 'gap';
  text: string;
}

/** The lines of a unified diff, without its file header. */
export function diffLines(diff: string): DiffLine[] {
  const lines = diff.replace(/\r?\n$/, '').split(/\r?\n/);
  const firstHunk = lines.findIndex((line) => line.startsWith('@@'));
  if (firstHunk < 0) return lines.map((text) => ({ kind: 'kept', text }));
  return lines.slice(firstHunk + 1).flatMap((line): DiffLine[] => {
    const text = line.slice(1);
    if (line.startsWith('\\')) return [];
    if (line.startsWith('@@')) return [{ kind: 'gap', text: '' }];
    if (line.startsWith('+')) return [{ kind: 'added', text }];
    return [{ kind: line.startsWith('-') ? 'removed' : 'kept', text }];
  });
}

export function isNewFile(diff: string): boolean {
  return diff.startsWith('--- /dev/null');
}
