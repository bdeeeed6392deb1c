# `base` with `patch` laid over it, by the rules of model/workloads/override.ts. Nickel's own merge
# cannot remove a field or join two lists.
let alternatives = [
  ["exec", "httpGet", "tcpSocket", "grpc"],
  ["fieldRef", "resourceFieldRef", "configMapKeyRef", "secretKeyRef"],
  ["value", "valueFrom"],
]
in
let free_keys = ["labels", "annotations", "matchLabels", "selector", "nodeSelector"] in
let { all, any, elem, filter, fold_left, map, .. } = std.array in
let { get_or, has_field, .. } = std.record in

let is_named_list = fun value =>
  std.is_array value && value != [] && all (fun item => std.is_record item && has_field "name" item) value
in

let rec override = fun parent base patch =>
  if std.is_record patch then
    let old = if std.is_record base then base else {} in
    let is_given = fun key => get_or key null patch != null in
    let withdrawn = if elem parent free_keys then [] else std.array.flatten (filter (any is_given) alternatives) in
    let kept = std.record.filter (fun key _ => !(elem key withdrawn || has_field key patch)) old in
    patch
    |> std.record.filter (fun key _ => is_given key)
    |> std.record.map (fun key value => override key (get_or key null old) value)
    |> (&) kept
  else if is_named_list base && is_named_list patch then
    let namesakes = fun item => filter (fun other => other.name == item.name) in
    map (fun item => fold_left (override "") item (namesakes item patch)) base
    @ filter (fun item => namesakes item base == []) patch
  else
    patch
in
override ""
