/** The longest IPv6 address, which is one that ends in an IPv4 address. */
const LONGEST_ADDRESS = 45;

/** The client's IP address, as Cloudflare saw it. */
export function addressIn(headers: Pick<Headers, "get">): string | undefined {
  return headers.get("cf-connecting-ip")?.slice(0, LONGEST_ADDRESS);
}

/** An IPv4 address, or the /64 of an IPv6 address, since one subscriber holds all of that. */
export function networkOf(address: string): string {
  if (!address.includes(":")) return address;
  const [head = [], tail = []] = address.split("::").map((half) => half.split(":").filter(Boolean));
  const zeros = Array<string>(Math.max(0, 8 - head.length - tail.length)).fill("0");
  return [...head, ...zeros, ...tail].slice(0, 4).join(":");
}
