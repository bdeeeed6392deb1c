let windlass = import "windlass.ncl" in
let inputs = import "windlass-inputs.json" in
let tag = if inputs.image_tag == null then "latest" else inputs.image_tag in
{
  manifests = [
    windlass.configMap { metadata.name = "billing", data.ENVIRONMENT = inputs.env },
    windlass.preset {
      preset = "solo",
      name = "billing",
      namespace = inputs.namespace,
      image = "example.com/billing/api:%{tag}",
      replicas = inputs.replicas,
      container.envFrom = [{ configMapRef.name = "billing" }],
    },
  ],
}
