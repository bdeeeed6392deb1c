import { KeyObject, randomBytes, webcrypto } from 'node:crypto';
import * as x509 from '@peculiar/x509';

const algorithm = { name: 'ECDSA', namedCurve: 'P-256', hash: 'SHA-256' };

/** A company's chain: a root, an intermediate, and a server's certificate for one name or address. */
export async function companyChain(
  name: { type: 'dns' | 'ip'; value: string } = { type: 'ip', value: '127.0.0.1' },
) {
  let issuer: { subject: string; key: webcrypto.CryptoKey } | undefined;
  const pems: string[] = [];
  for (const subject of ['CN=Root', 'CN=Intermediate', 'CN=Server'].map(
    (cn) => `${cn} ${randomBytes(4).toString('hex')}`,
  )) {
    const keys = await webcrypto.subtle.generateKey(algorithm, true, ['sign', 'verify']);
    const certificate = await x509.X509CertificateGenerator.create(
      {
        ...{ subject, issuer: issuer?.subject ?? subject, signingAlgorithm: algorithm },
        ...{ publicKey: keys.publicKey, signingKey: issuer?.key ?? keys.privateKey },
        notBefore: new Date(Date.now() - 60_000),
        extensions: [
          pems.length < 2
            ? new x509.BasicConstraintsExtension(true, undefined, true)
            : new x509.SubjectAlternativeNameExtension([name]),
        ],
      },
      webcrypto as never,
    );
    pems.push(`${certificate.toString('pem')}\n`);
    issuer = { subject, key: keys.privateKey };
  }
  const [root, intermediate, leaf] = pems;
  const key = KeyObject.from(issuer!.key).export({ type: 'pkcs8', format: 'pem' }).toString();
  return { root, intermediate, leaf, server: { cert: leaf + intermediate, key } };
}
