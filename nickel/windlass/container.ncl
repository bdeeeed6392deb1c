let { OneOf, ExactlyOne, AtLeast, Name, Count, PassedOn, Protocol, Port, PortOrName, Quantity, amount_of, .. } =
  import "fields.ncl"
in
let All = std.contract.Sequence in

let Probe =
  All [
    {
      exec | { command | Array String } | optional,
      httpGet
        | {
          path | String | optional,
          port | PortOrName,
          host | Name | optional,
          scheme | OneOf ["HTTP", "HTTPS"] | default = "HTTP",
          httpHeaders | Array { name | Name, value | String } | optional,
        }
        | optional,
      tcpSocket | { port | PortOrName, host | Name | optional } | optional,
      grpc | { port | Port, service | String | optional } | optional,
      initialDelaySeconds | Count | default = 10,
      timeoutSeconds | AtLeast 1 | default = 5,
      periodSeconds | AtLeast 1 | default = 10,
      successThreshold | AtLeast 1 | default = 1,
      failureThreshold | AtLeast 1 | default = 3,
      terminationGracePeriodSeconds | AtLeast 1 | optional,
    },
    ExactlyOne ["exec", "httpGet", "tcpSocket", "grpc"],
  ]
in

let KeyRef = { name | Name, key | Name, "optional" | Bool | optional } in
let ValueFrom =
  All [
    {
      fieldRef | { fieldPath | Name, apiVersion | Name | optional } | optional,
      resourceFieldRef | { resource | Name, containerName | Name | optional, divisor | Quantity | optional } | optional,
      configMapKeyRef | KeyRef | optional,
      secretKeyRef | KeyRef | optional,
    },
    ExactlyOne ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"],
  ]
in
let EnvVar =
  All [{ name | Name, value | String | optional, valueFrom | ValueFrom | optional }, ExactlyOne ["value", "valueFrom"]]
in

let WholeRef = { name | Name, "optional" | Bool | optional } in
let EnvSource =
  All [
    { prefix | Name | optional, configMapRef | WholeRef | optional, secretRef | WholeRef | optional },
    ExactlyOne ["configMapRef", "secretRef"],
  ]
in

let WithinLimits =
  std.contract.from_validator (fun resources =>
    let limits = std.record.get_or "limits" {} resources in
    std.record.get_or "requests" {} resources
    |> std.record.filter (fun key request =>
      std.record.has_field key limits && amount_of request > amount_of limits."%{key}"
    )
    |> std.record.fields
    |> match {
      [] => 'Ok,
      [key, ..] => 'Error { message = "requests.%{key} is above its limit" },
    }
  )
in
{
  Resources =
    All [
      {
        requests | { _ | Quantity } | optional,
        limits | { _ | Quantity } | optional,
        claims | Array PassedOn | optional,
      },
      WithinLimits,
    ],

  Container = {
    name | Name,
    image | Name,
    imagePullPolicy | OneOf ["Always", "IfNotPresent", "Never"] | default = "IfNotPresent",
    command | Array String | optional,
    args | Array String | optional,
    workingDir | Name | optional,
    ports
      | Array {
        name | Name | optional,
        containerPort | Port,
        protocol | Protocol | default = "TCP",
        hostPort | Port | optional,
        hostIP | Name | optional,
      }
      | optional,
    env | Array EnvVar | optional,
    envFrom | Array EnvSource | optional,
    resources | Resources | optional,
    readinessProbe | Probe | optional,
    livenessProbe | Probe | optional,
    startupProbe | Probe | optional,
    volumeMounts
      | Array {
        name | Name,
        mountPath | Name,
        subPath | Name | optional,
        subPathExpr | Name | optional,
        readOnly | Bool | optional,
        recursiveReadOnly | OneOf ["Disabled", "IfPossible", "Enabled"] | optional,
        mountPropagation | OneOf ["None", "HostToContainer", "Bidirectional"] | optional,
      }
      | optional,
    volumeDevices | Array { name | Name, devicePath | Name } | optional,
    restartPolicy | OneOf ["Always"] | optional,
    lifecycle | PassedOn | optional,
    securityContext | PassedOn | optional,
    resizePolicy | Array PassedOn | optional,
    terminationMessagePath | Name | optional,
    terminationMessagePolicy | OneOf ["File", "FallbackToLogsOnError"] | optional,
    stdin | Bool | optional,
    tty | Bool | optional,
  },
}
