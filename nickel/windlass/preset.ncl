let { Rule, OneOf, Name, Replicas, PassedOn, Port, .. } = import "fields.ncl" in
let objects = import "objects.ncl" in
let override = import "override.ncl" in
let matches = import "selector.ncl" in
let { get_or, .. } = std.record in

let Options = {
  preset | OneOf ["solo", "enterprise"],
  name | Name,
  namespace | Name | default = "provisioning",
  image | Name | default = "provisioning/%{name}",
  replicas | Replicas | default = 1,
  port | Port | default = 8080,
  nodePort | Port | optional,
  container | PassedOn | default = {},
  pod | PassedOn | default = {},
  deployment | PassedOn | default = {},
  service | Rule "expected a record, or false" (fun value => value == false || std.is_record value) | default = {},
}
in

fun input =>
  let options | Options = input in
  let reference = get_or "image" options.image options.container in
  let values = (import "preset-values.ncl")."%{options.preset}" reference options.port in
  let own = { app = options.name } in
  let marks = own & { "app.kubernetes.io/name" = options.name } & values.labels in
  let head = { metadata = { name = options.name, namespace = options.namespace, labels = marks } } in

  let main = { name = options.name, image = reference, ports = [{ name = "http", containerPort = options.port }] } in
  let pod = { containers = [override (main & values.container) options.container] } & values.pod in
  let drafted =
    override
      (head & {
        spec = {
          replicas = options.replicas,
          selector.matchLabels = own,
          template = { metadata = { labels = marks } & values.podMetadata, spec = override pod options.pod },
        },
      })
      options.deployment
  in
  # A count that an override removed must not come back as the default of 1.
  let count = get_or "replicas" null drafted.spec in
  let deployment = objects.deployment (drafted & { spec.replicas = count }) in

  let exposed = { name = "http", port = options.port, targetPort = "http" } in
  let service_port = override exposed { nodePort = get_or "nodePort" null options } in
  let SelectsPods =
    Rule "service.spec.selector: the selector misses the pod's labels" (fun service =>
      matches { matchLabels = get_or "selector" {} service.spec } deployment.spec.template.metadata.labels
    )
  in
  let service | SelectsPods =
    objects.service (
      override (head & { spec = { type = values.serviceType, selector = own, ports = [service_port] } }) options.service
    )
  in
  let advice = "the enterprise preset needs 2 to outlast the loss of a node" in
  {
    manifests = if options.service == false then [deployment] else [deployment, service],
    warnings =
      if options.preset == "enterprise" && count != null && count < 2 then
        ["%{options.name} has %{count} %{if count == 1 then "replica" else "replicas"}: %{advice}"]
      else
        [],
  }
