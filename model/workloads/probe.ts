import { z } from 'zod';
import { count, exactlyOne, name, portNumber, portOrName } from './fields.js';

export const PROBE_HANDLERS = ['exec', 'httpGet', 'tcpSocket', 'grpc'] as const;

export const probe = z.lazy(() =>
  z
    .strictObject({
      exec: z.strictObject({ command: z.array(z.string()).min(1) }).optional(),
      httpGet: z
        .strictObject({
          path: z.string().optional(),
          port: portOrName,
          host: name.optional(),
          scheme: z.enum(['HTTP', 'HTTPS']).default('HTTP'),
          httpHeaders: z.array(z.strictObject({ name, value: z.string() })).optional(),
        })
        .optional(),
      tcpSocket: z.strictObject({ port: portOrName, host: name.optional() }).optional(),
      grpc: z.strictObject({ port: portNumber, service: z.string().optional() }).optional(),
      initialDelaySeconds: count.default(10),
      timeoutSeconds: count.min(1).default(5),
      periodSeconds: count.min(1).default(10),
      successThreshold: count.min(1).default(1),
      failureThreshold: count.min(1).default(3),
      terminationGracePeriodSeconds: count.min(1).optional(),
    })
    .superRefine(exactlyOne(PROBE_HANDLERS)),
);
