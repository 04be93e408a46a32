import { sentence } from '../lib/words';
import { call, watch } from './commands';
import type { ServiceState, Replies, Request, Status } from './types';

class Service {
  /** The latest status. It outlasts the engine, so that a restart loses nothing that was being typed. */
  status = $state.raw<Status>();
  /** Why the engine is not running. */
  outage = $state<string>();
  /** Goes up whenever an earlier answer may have gone stale. */
  revision = $state(0);

  follow() {
    watch((state) => this.#take(state)).catch((error: unknown) => {
      this.outage = sentence(error);
    });
  }

  /** Whether the company's file has locked this key of the settings. */
  locks(key: string): boolean {
    return this.status?.locked.includes(key) ?? false;
  }

  /** Like `call`, for a request that changes what the views show. */
  async change<R extends Request>(request: R): Promise<Replies[R['method']]> {
    try {
      return await call(request);
    } finally {
      this.revision += 1;
    }
  }

  #take(state: ServiceState) {
    if (state.state === 'up') {
      this.status = state.status;
      this.revision += 1;
    }
    this.outage = state.state === 'down' ? sentence(state.reason) : undefined;
  }
}

export const service = new Service();
