import type { DeniedAttempt } from "../../../policies/denials.ts";
import type { DenialContext } from "../../denials/context.ts";
import type { DesktopChannel } from "../../sandbox/desktop-channel.ts";
import type { DesktopBroker } from "./broker.ts";

export interface DesktopService {
  /** The value for `RunOptions.onDesktopChannel`. */
  attachChannel(channel: DesktopChannel): void;
  /** Waits for the requests received so far. Returns those that were not performed, with secrets redacted. */
  finish(redactSecrets: (text: string) => string): Promise<DeniedAttempt[]>;
}

/** Serves the desktop requests of one run, in order. Loads no further code until the hook makes a request. */
export function createDesktopService(context: DenialContext): DesktopService {
  let attachedChannel: DesktopChannel | undefined;
  let queue: Promise<DesktopBroker> | undefined;
  return {
    attachChannel(channel) {
      attachedChannel = channel;
      channel.onData = (chunk) => {
        queue ??= import("./broker.ts").then(({ DesktopBroker }) => new DesktopBroker(context));
        queue = queue.then(async (broker) => {
          await broker.handleChunk(chunk, (line) => channel.sendReply(line));
          return broker;
        });
        queue.catch(() => {}); // `finish` reports the failure.
      };
    },
    async finish(redactSecrets) {
      attachedChannel?.drain();
      try {
        return (await queue)?.finish(attachedChannel?.isTruncated === true, redactSecrets) ?? [];
      } catch {
        // A failure of hookcell, such as a full disk, must not drop the hook's verdict.
        return [{ operation: "write", target: "/dev/tty", grant: "desktop", isOffered: false }];
      }
    },
  };
}
