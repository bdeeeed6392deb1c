# Typed workloads for Nickel. The objects are the same as those of the `workloads` source and the
# TypeScript builders, which a test holds them to.
let objects = import "windlass/objects.ncl" in
{
  deployment
    | doc "Checks a Deployment and fills in its defaults."
    = objects.deployment,
  service
    | doc "Checks a Service and fills in its defaults."
    = objects.service,
  configMap
    | doc "Checks a ConfigMap."
    = objects.configMap,
  preset
    | doc "A Deployment and its Service from a few values, as `{ manifests, warnings }`."
    = import "windlass/preset.ncl",
}
