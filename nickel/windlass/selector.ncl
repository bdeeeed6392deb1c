# Whether a label selector matches the labels.
fun selector labels =>
  let holds = fun expression =>
    let present = std.record.has_field expression.key labels in
    let listed = present && std.array.elem labels."%{expression.key}" (std.record.get_or "values" [] expression) in
    expression.operator |> match { "In" => listed, "NotIn" => !listed, "Exists" => present, _ => !present }
  in
  std.record.get_or "matchLabels" {} selector
  |> std.record.to_array
  |> std.array.map (fun { field, value } => { key = field, operator = "In", values = [value] })
  |> std.array.concat (std.record.get_or "matchExpressions" [] selector)
  |> std.array.all holds
