// The desktop program's commands: all that the window can reach.

import { Channel, invoke } from '@tauri-apps/api/core';
import type {
  ClusterQuery,
  ServiceState,
  LintReport,
  Offer,
  Replies,
  Request,
  TraceReport,
} from './types';

/** Asks the engine. A refusal is thrown as a sentence for the user. */
export function call<R extends Request>(request: R): Promise<Replies[R['method']]> {
  return invoke('call', { request });
}

export function watch(onchange: (state: ServiceState) => void): Promise<void> {
  return invoke('watch', { channel: new Channel(onchange) });
}

export function copy(text: string): Promise<void> {
  return invoke('copy', { text });
}

export function quit(): Promise<void> {
  return invoke('quit');
}

/** Asks for a file and imports it. Gives the profiles' names, or null if the user cancels. */
export function importProfiles(): Promise<string[] | null> {
  return invoke('import_profiles');
}

/** Asks for a file and exports to it. Gives its path, or null if the user cancels. */
export function exportProfiles(): Promise<string | null> {
  return invoke('export_profiles');
}

/** Asks for a certificate's file. Gives the offer to trust it, or null if the user cancels. */
export function pickRoot(): Promise<Offer | null> {
  return invoke('pick_root');
}

/** Asks for files and lints them. Gives null if the user cancels. */
export function lintFiles(cluster: ClusterQuery): Promise<LintReport | null> {
  return invoke('lint_files', { cluster });
}

/** Asks whether to run a command line, and traces it. Gives null if the user declines. */
export function trace(command: string): Promise<TraceReport | null> {
  return invoke('trace', { command });
}
