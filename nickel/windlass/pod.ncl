let { Rule, OneOf, ExactlyOne, Name, Count, TextMap, PassedOn, Quantity, .. } = import "fields.ncl" in
let { Container, Resources } = import "container.ncl" in
let All = std.contract.Sequence in

let Files = {
  items | Array { key | Name, path | Name, mode | Count | optional } | optional,
  defaultMode | Count | optional,
  "optional" | Bool | optional,
}
in
let Sources = {
  configMap | Files & { name | Name } | optional,
  secret | Files & { secretName | Name } | optional,
  emptyDir | { medium | String | optional, sizeLimit | Quantity | optional } | optional,
  persistentVolumeClaim | { claimName | Name, readOnly | Bool | optional } | optional,
  hostPath | { path | Name, type | String | optional } | optional,
  projected | PassedOn | optional,
  downwardAPI | PassedOn | optional,
  ephemeral | PassedOn | optional,
  csi | PassedOn | optional,
  nfs | PassedOn | optional,
  image | PassedOn | optional,
}
in
let Volume = All [Sources & { name | Name }, ExactlyOne (std.record.fields_with_opts Sources)] in

let Toleration = {
  key | Name | optional,
  operator | OneOf ["Equal", "Exists"] | default = "Equal",
  value | String | optional,
  effect | OneOf ["NoSchedule", "PreferNoSchedule", "NoExecute"] | optional,
  tolerationSeconds | std.number.Integer | optional,
}
in

let MountsHaveVolumes =
  std.contract.from_validator (fun pod =>
    let volumes = std.array.map (fun volume => volume.name) (std.record.get_or "volumes" [] pod) in
    (std.record.get_or "initContainers" [] pod @ pod.containers)
    |> std.array.flat_map (std.record.get_or "volumeMounts" [])
    |> std.array.filter (fun mount => !(std.array.elem mount.name volumes))
    |> match {
      [] => 'Ok,
      [mount, ..] => 'Error { message = "volumeMounts: no volume is named \"%{mount.name}\"" },
    }
  )
in

All [
  {
    containers | Array Container | Rule "a pod needs a container" (fun list => list != []),
    initContainers | Array Container | optional,
    volumes | Array Volume | optional,
    restartPolicy | OneOf ["Always"] | default = "Always",
    terminationGracePeriodSeconds | Count | default = 30,
    serviceAccountName | Name | optional,
    automountServiceAccountToken | Bool | optional,
    imagePullSecrets | Array { name | Name } | optional,
    nodeSelector | TextMap | optional,
    tolerations | Array Toleration | optional,
    affinity | PassedOn | optional,
    topologySpreadConstraints | Array PassedOn | optional,
    priorityClassName | Name | optional,
    runtimeClassName | Name | optional,
    schedulerName | Name | optional,
    securityContext | PassedOn | optional,
    resources | Resources | optional,
    resourceClaims | Array PassedOn | optional,
    readinessGates | Array { conditionType | Name } | optional,
    dnsPolicy | OneOf ["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"] | optional,
    dnsConfig | PassedOn | optional,
    hostAliases | Array PassedOn | optional,
    hostname | Name | optional,
    subdomain | Name | optional,
    hostNetwork | Bool | optional,
    hostPID | Bool | optional,
    hostIPC | Bool | optional,
    hostUsers | Bool | optional,
    shareProcessNamespace | Bool | optional,
    enableServiceLinks | Bool | optional,
    os | PassedOn | optional,
  },
  MountsHaveVolumes,
]
