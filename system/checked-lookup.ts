import { type LookupAddress, lookup } from "node:dns";
import type { LookupFunction } from "node:net";

/**
 * Returns a `lookup` option for a socket, which then connects only to the addresses that `selectAddresses` returns. No
 * second DNS query can change them. If `selectAddresses` returns an error, the connection fails with that error.
 */
export function createCheckedLookup(
  selectAddresses: (addresses: LookupAddress[], hostname: string) => LookupAddress[] | Error,
): LookupFunction {
  return (hostname, options, callback) =>
    lookup(hostname, { ...options, all: true }, (error, addresses) => {
      const selected = error ?? selectAddresses(addresses, hostname);
      if (selected instanceof Error) callback(selected, "");
      else if (options.all) callback(null, selected);
      else callback(null, selected[0]?.address ?? "", selected[0]?.family);
    });
}
