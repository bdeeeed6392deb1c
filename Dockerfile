# The worker's image. Temporal's native module needs glibc, so the base is Debian and not Alpine.
ARG NODE_IMAGE=node:24-bookworm-slim

FROM ${NODE_IMAGE} AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${NODE_IMAGE} AS tools
ARG TARGETARCH
ARG HELM_VERSION=v4.2.0
ARG KUSTOMIZE_VERSION=v5.8.1
WORKDIR /tools
ADD https://get.helm.sh/helm-${HELM_VERSION}-linux-${TARGETARCH}.tar.gz helm.tar.gz
ADD https://github.com/kubernetes-sigs/kustomize/releases/download/kustomize%2F${KUSTOMIZE_VERSION}/kustomize_${KUSTOMIZE_VERSION}_linux_${TARGETARCH}.tar.gz kustomize.tar.gz
RUN tar -xzf helm.tar.gz --strip-components=1 && tar -xzf kustomize.tar.gz

FROM ${NODE_IMAGE}
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git openssh-client tini \
  && rm -rf /var/lib/apt/lists/* \
  && install --directory --owner=node --group=node /var/lib/windlass
COPY --from=tools /tools/helm /tools/kustomize /usr/local/bin/
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
ENV NODE_ENV=production WINDLASS_HOME=/var/lib/windlass
# The user `node`, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
# Node does not reap the processes that a killed renderer leaves behind.
ENTRYPOINT ["tini", "--", "node", "/app/dist/cli/windlass.js"]
CMD ["worker"]
