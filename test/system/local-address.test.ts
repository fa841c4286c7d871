import { expect, test } from "vitest";
import { isLocalAddress } from "../../system/local-address.ts";

test.for([
  ...["127.0.0.2", "0.0.0.0", "::1", "::", "fe80::1", "169.254.169.254", "::ffff:169.254.169.254", "::ffff:7f00:1"],
  ...["fd00:ec2::254", "fd00:ec2::23", "fd20:ce::254", "100.100.100.200", "168.63.129.16", "192.0.0.192"],
])("%s is local", (address) => {
  expect(isLocalAddress(address)).toBe(true);
});

test.for(["192.0.2.1", "10.0.0.1", "100.100.100.201", "2001:db8::1", "fd12::1"])("%s is not local", (address) => {
  expect(isLocalAddress(address)).toBe(false);
});
