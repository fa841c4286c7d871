import { expect, test } from "vitest";
import { isPublicAddress } from "../../system/local-address.ts";

// `isPublicAddress` is a pure function: it opens no socket and makes no DNS query.

const splitWords = (text) => text.split(/\s+/);

test("local, private and reserved addresses are not public, in IPv4 and inside IPv6", () => {
  const addresses = splitWords(`0.0.0.0 10.0.0.1 100.64.0.1 127.255.0.1 168.63.129.16 169.254.169.254 172.16.0.1
    172.31.255.255 192.0.0.8 192.0.2.1 192.168.1.1 198.19.0.1 198.51.100.1 203.0.113.1 224.0.0.1 255.255.255.255
    :: ::1 ::a00:1 ::ffff:10.0.0.1 ::ffff:a9fe:a9fe 64:ff9b::a00:1 64:ff9b::127.0.0.1 64:ff9b::1 64:ff9b:1::1 100::1
    2001::1 2001:db8::1 2002:a00:1::1 fc00::1 fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 not-an-address`);
  expect(addresses.filter((address) => isPublicAddress(address, []))).toEqual([]);
});

test("the neighbours of those ranges are public, also through NAT64", () => {
  const addresses = splitWords(`9.255.255.255 11.0.0.0 100.128.0.0 172.15.255.255 172.32.0.0 192.169.0.0 223.255.255.255
    ::ffff:11.0.0.0 64:ff9b::b00:0 2001:200::1 2600::1`);
  expect(addresses.filter((address) => isPublicAddress(address, []))).toEqual(addresses);
});

test("an address of this machine's own interfaces is not public", () => {
  const addresses = ["11.0.0.1", "::ffff:b00:1", "64:ff9b::b00:1", "2600:0::1", "11.0.0.2"];
  expect(addresses.filter((address) => isPublicAddress(address, ["11.0.0.1", "2600::1"]))).toEqual(["11.0.0.2"]);
});
