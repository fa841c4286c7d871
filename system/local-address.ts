import { BlockList, isIP, isIPv6 } from "node:net";

const LOCAL_SUBNETS = [
  "127.0.0.0/8",
  "0.0.0.0/8",
  "::/127",
  "169.254.0.0/16", // Link-local, with the metadata service of most clouds
  "fe80::/10",
  "fd00:ec2::/32", // AWS
  "fd20:ce::254/128", // Google Cloud
  "fd00:c1::a9fe:a9fe/128", // Oracle Cloud
  "192.0.0.192/32", // Oracle Cloud Classic
  "168.63.129.16/32", // Azure
  "100.100.100.200/32", // Alibaba Cloud
];

const PRIVATE_SUBNETS = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7"];

/** Special-purpose, documentation, multicast and tunnelling ranges. */
const RESERVED_SUBNETS = [
  "192.0.0.0/24",
  "192.0.2.0/24",
  "192.88.99.0/24",
  "198.18.0.0/15",
  "198.51.100.0/24",
  "203.0.113.0/24",
  "224.0.0.0/3",
  "2001::/23",
  "2001:db8::/32",
  "2002::/16",
  "3fff::/20",
];

/** IPv4, global unicast IPv6 and NAT64. `BlockList` matches an IPv4-mapped address against the IPv4 subnets. */
const ROUTABLE_SUBNETS = ["0.0.0.0/0", "2000::/3", "64:ff9b::/96"];

/** Whether `address` is routable on the internet, and is not one of `ownAddresses`, those of this machine. */
export function isPublicAddress(address: string, ownAddresses: readonly string[]): boolean {
  const ownSubnets = ownAddresses.map((own) => `${own}/${isIPv6(own) ? 128 : 32}`);
  const refusedSubnets = [...LOCAL_SUBNETS, ...PRIVATE_SUBNETS, ...RESERVED_SUBNETS, ...ownSubnets];
  return isInSubnets(address, ROUTABLE_SUBNETS) && !isInSubnets(address, refusedSubnets.flatMap(addNat64Subnet));
}

/** Returns `cidr` and, if it is IPv4, the IPv6 subnet that a NAT64 gateway translates to it. */
function addNat64Subnet(cidr: string): string[] {
  const [network = "", prefixLength] = cidr.split("/");
  return isIPv6(network) ? [cidr] : [cidr, `64:ff9b::${network}/${96 + Number(prefixLength)}`];
}

/** Whether the IP address `address` reaches this machine or its cloud's metadata service. */
export function isLocalAddress(address: string): boolean {
  return isInSubnets(address, LOCAL_SUBNETS);
}

export function isLoopbackAddress(address: string): boolean {
  return isInSubnets(address, ["127.0.0.0/8", "::1/128"]);
}

/** Whether `address` is neither public nor a loopback address. */
export function isPrivateAddress(address: string): boolean {
  return isInSubnets(address, [...LOCAL_SUBNETS, ...PRIVATE_SUBNETS]) && !isLoopbackAddress(address);
}

function isInSubnets(address: string, cidrs: readonly string[]): boolean {
  const subnets = new BlockList();
  for (const [network = "", prefixLength] of cidrs.map((subnet) => subnet.split("/")))
    subnets.addSubnet(network, Number(prefixLength), getFamily(network));
  return subnets.check(address, getFamily(address));
}

function getFamily(address: string): "ipv4" | "ipv6" {
  return isIPv6(address) ? "ipv6" : "ipv4";
}

/** `hostname` is that of a `URL`, so an IPv6 address is in brackets. Performs no DNS lookup. */
export function isLoopbackHost(hostname: string): boolean {
  const address = hostname.replace(/^\[|\]$/g, "");
  return isIP(address) ? isLoopbackAddress(address) : /(^|\.)localhost\.?$/.test(hostname);
}
