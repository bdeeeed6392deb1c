let { Rule, OneOf, Name, Count, Replicas, TextMap, PassedOn, Protocol, Port, PortOrName, Metadata, .. } = import "fields.ncl" in
let matches = import "selector.ncl" in
let All = std.contract.Sequence in
let { get_or, has_field, update, .. } = std.record in

let Head = fun version type =>
  {
    apiVersion | OneOf [version] | default = version,
    kind | OneOf [type] | default = type,
    metadata | Metadata,
  }
in

let Share =
  Rule "expected a number, or a percentage such as 25%" (fun value =>
    if std.is_number value then value >= 0 else std.is_string value && std.string.is_match m%"^\d+%$"% value
  )
in
let Strategy =
  All [
    {
      type | OneOf ["RollingUpdate", "Recreate"] | default = "RollingUpdate",
      rollingUpdate | { maxSurge | Share | default = 1, maxUnavailable | Share | default = 0 } | optional,
    },
    Rule "rollingUpdate: the Recreate strategy takes no rolling settings" (fun strategy =>
      strategy.type != "Recreate" || !(has_field "rollingUpdate" strategy)
    ),
  ]
in
let Expression = {
  key | Name,
  operator | OneOf ["In", "NotIn", "Exists", "DoesNotExist"],
  values | Array String | optional,
}
in
let pod_labels = fun spec => get_or "labels" {} spec.template.metadata in
let DeploymentSpec =
  All [
    {
      replicas | Replicas | default = 1,
      selector | { matchLabels | TextMap | optional, matchExpressions | Array Expression | optional } | optional,
      strategy | Strategy | default = {},
      template
        | {
          metadata | { labels | TextMap | optional, annotations | TextMap | optional } | default = {},
          spec | (import "pod.ncl"),
        },
      minReadySeconds | Count | optional,
      progressDeadlineSeconds | Count | optional,
      revisionHistoryLimit | Count | optional,
      paused | Bool | optional,
    },
    Rule "the selector misses the pod's labels" (fun spec => matches (get_or "selector" {} spec) (pod_labels spec)),
  ]
in

let ServicePort = {
  name | Name | optional,
  port | Port,
  targetPort | PortOrName | optional,
  nodePort | Port | optional,
  protocol | Protocol | default = "TCP",
  appProtocol | Name | optional,
}
in
let ServiceSpec =
  All [
    {
      type | OneOf ["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"] | default = "ClusterIP",
      selector | TextMap | optional,
      ports | Array ServicePort | optional,
      clusterIP | Name | optional,
      clusterIPs | Array Name | optional,
      externalIPs | Array Name | optional,
      externalName | Name | optional,
      externalTrafficPolicy | OneOf ["Cluster", "Local"] | optional,
      internalTrafficPolicy | OneOf ["Cluster", "Local"] | optional,
      trafficDistribution | Name | optional,
      sessionAffinity | OneOf ["None", "ClientIP"] | optional,
      sessionAffinityConfig | PassedOn | optional,
      loadBalancerClass | Name | optional,
      loadBalancerIP | Name | optional,
      loadBalancerSourceRanges | Array Name | optional,
      allocateLoadBalancerNodePorts | Bool | optional,
      healthCheckNodePort | Port | optional,
      ipFamilies | Array (OneOf ["IPv4", "IPv6"]) | optional,
      ipFamilyPolicy | OneOf ["SingleStack", "PreferDualStack", "RequireDualStack"] | optional,
      publishNotReadyAddresses | Bool | optional,
    },
    Rule "a node port needs the type NodePort or LoadBalancer" (fun spec =>
      std.array.elem spec.type ["NodePort", "LoadBalancer"]
      || !(std.array.any (has_field "nodePort") (get_or "ports" [] spec))
    ),
  ]
in
{
  deployment = fun input =>
    let checked | Head "apps/v1" "Deployment" & { spec | DeploymentSpec } = input in
    let given = checked.spec in
    let own = { app = get_or "app" checked.metadata.name (pod_labels given) } in
    let selected =
      if has_field "selector" given then
        given
      else
        given & { selector.matchLabels = own, template.metadata.labels = own }
    in
    let rolled = if given.strategy.type == "Recreate" then selected else selected & { strategy.rollingUpdate = {} } in
    update "spec" (if given.replicas == null then std.record.remove "replicas" rolled else rolled) checked,

  service = fun input => input | Head "v1" "Service" & { spec | ServiceSpec },

  configMap = fun input =>
    input
      | Head "v1" "ConfigMap"
      & { data | TextMap | optional, binaryData | TextMap | optional, immutable | Bool | optional },
}
