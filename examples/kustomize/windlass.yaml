# yaml-language-server: $schema=../../schemas/project.json
version: 1
name: site
# Each change of a generated ConfigMap gives it a new name, and pruning removes the old one.
prune: true
environments:
  dev:
    namespace: site-dev
    sources:
      - kustomize: overlays/dev
  prod:
    namespace: site
    sources:
      - kustomize: overlays/prod
