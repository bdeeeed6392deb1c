# yaml-language-server: $schema=../../schemas/project.json
version: 1
name: web
# Each change of a generated ConfigMap gives it a new name, and pruning removes the old one.
prune: true
environments:
  dev:
    namespace: web-dev
    sources:
      - kustomize: overlays/dev
  prod:
    namespace: web
    sources:
      - kustomize: overlays/prod
