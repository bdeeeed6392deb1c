# The worker's image. Temporal's native module needs glibc, so the base is Debian and not Alpine.
ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts
# Fails unless each download matches its maker's checksum.
RUN node scripts/fetch-tools.js /tools helm kustomize sops

FROM ${NODE_IMAGE}
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner=node --group=root --mode=0770 /var/lib/windlass
COPY --from=build /tools/ /usr/local/bin/
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
ENV NODE_ENV=production WINDLASS_HOME=/var/lib/windlass
# The user `node`, by number, so that Kubernetes can tell that it is not root. Any uid in group 0 does as well.
USER 1000:1000
# Node does not reap the processes that a killed renderer leaves behind.
ENTRYPOINT ["tini", "--", "node", "/app/dist/cli/windlass.js"]
CMD ["worker"]
