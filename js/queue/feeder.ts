/** Serves a queue to other tabs of the same origin. Each connection is a broadcast channel of its own. */

import { loadCore } from '../core/module.js';
import type { Spec } from '../core/plan.js';
import { cancelled, invalid, MillraceError } from '../errors.js';
import { checkOptions, describe } from '../options.js';
import { patiently } from '../pause.js';
import type { Fields } from '../tensor/types.js';
import { GuestEnd } from './attach.js';
import { OwnerEnd } from './owner.js';
import { backingOf, type CallOptions, Queue } from './queue.js';

type Message =
  | { type: 'open' }
  | { type: 'seek'; seeker: string }
  | { type: 'offer'; seeker: string; feeder: string; spec: Spec }
  | { type: 'accept'; seeker: string; feeder: string };

const randomName = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

function listen(name: string, receive: (message: Message, send: (message: Message) => void) => void): BroadcastChannel {
  const channel = new BroadcastChannel(`millrace-feeder:${name}`);
  channel.onmessage = ({ data }: MessageEvent<Message>) => receive(data, (message) => channel.postMessage(message));
  return channel;
}

/** Lets other tabs of the same origin use a queue, by name. */
export class Feeder {
  readonly #channel: BroadcastChannel;

  /** Offers `queue`, which this thread must have made, to `Feeder.connect(name)`. */
  constructor(name: string, queue: Pick<Queue, 'size'>) {
    const owner = queue instanceof Queue ? queue.backing.end : undefined, id = randomName();
    if (!(owner instanceof OwnerEnd)) throw invalid('a Feeder needs a queue that this thread made');
    this.#channel = listen(name, (message, send) => {
      if (message.type === 'seek') send({ ...message, type: 'offer', feeder: id, spec: (queue as Queue).backing.spec });
      if (message.type === 'accept' && message.feeder === id) owner.adopt(new BroadcastChannel(message.seeker), 'open');
    });
    this.#channel.postMessage({ type: 'open' } satisfies Message);
  }

  /** Takes no more connections. Those made go on until the queue is released. */
  close(): void {
    this.#channel.close();
  }

  /** The queue that a `Feeder` of this name serves. It waits up to 30 seconds for one to appear. */
  static async connect<S extends Fields = Fields>(name: string, options: CallOptions = {}): Promise<Queue<S>> {
    checkOptions('Feeder.connect', options, ['signal']);
    const { signal } = options, seeker = `millrace-link:${randomName()}`;
    let finish: (() => void) | undefined, isAccepted = false;
    loadCore();
    const offer = new Promise<[GuestEnd, Spec]>((resolve, reject) => {
      const channel = listen(name, (message, send) => {
        if (message.type === 'open') send({ type: 'seek', seeker });
        if (message.type !== 'offer' || message.seeker !== seeker || isAccepted) return;
        isAccepted = true;
        const port = new BroadcastChannel(seeker);
        send({ type: 'accept', seeker, feeder: message.feeder });
        // The owner speaks first on the new channel, because what is sent before it listens is lost.
        port.onmessage = (first) => {
          resolve([new GuestEnd({ spec: message.spec, port, storage: undefined, isWatched: true }), message.spec]);
          port.onmessage?.(first);
        };
      });
      const stopWaiting = patiently(() => reject(new MillraceError('UNAVAILABLE', `no tab serves a Feeder called ${describe(name)}`)));
      const abort = (): void => reject(cancelled(signal as AbortSignal));
      signal?.addEventListener('abort', abort);
      finish = () => {
        stopWaiting();
        channel.close();
        signal?.removeEventListener('abort', abort);
      };
      if (signal?.aborted) abort();
      else channel.postMessage({ type: 'seek', seeker } satisfies Message);
    });
    const [end, spec] = await offer.finally(() => finish?.());
    await end.ready;
    return new Queue(backingOf(end, spec));
  }
}
