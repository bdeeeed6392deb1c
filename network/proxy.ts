import net from 'node:net';
import { invalidInput } from '../model/failure.js';
import { isLoopback } from '../model/text/patterns.js';

/** The host of a URL, without the brackets of an IPv6 address. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : url.protocol === 'http:' ? 80 : 1080);
}

/** As kubectl chooses: the kubeconfig's `proxy-url`, else the variables, which never apply to loopback. */
export function proxyFor(
  server: URL,
  configured: string | undefined,
  env: NodeJS.ProcessEnv,
): URL | undefined {
  const variable = (name: string) => env[name] || env[name.toLowerCase()];
  const bypassed =
    isLoopback(server.hostname) ||
    (variable('NO_PROXY') ?? '').split(',').some((rule) => covers(rule, server));
  const chosen =
    configured || (!bypassed && variable(server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY'));
  if (!chosen) return undefined;
  const address = chosen.includes('://') ? chosen : `http://${chosen}`;
  if (/^(https?|socks5h?):/.test(address) && URL.canParse(address)) return new URL(address);
  // The address is not quoted: it may hold a password.
  throw invalidInput({
    place: `the proxy for ${server.host}`,
    cause: 'expected an http, https or socks5 URL',
  });
}

function covers(entry: string, server: URL): boolean {
  const rule = entry.trim().toLowerCase();
  const host = hostOf(server);
  const [network = '', bits] = rule.split('/');
  if (bits !== undefined) {
    const version = net.isIP(network);
    if (!version || version !== net.isIP(host) || !(Number(bits) <= (version === 4 ? 32 : 128))) return false;
    const range = new net.BlockList();
    range.addSubnet(network, Number(bits), version === 4 ? 'ipv4' : 'ipv6');
    return range.check(host, version === 4 ? 'ipv4' : 'ipv6');
  }
  const name = rule.replace(new RegExp(`:${portOf(server)}$`), '').replace(/^\*\./, '.');
  if (name === '*' || name === host || name === server.hostname) return true;
  return name !== '' && host.endsWith(name.startsWith('.') ? name : `.${name}`);
}
