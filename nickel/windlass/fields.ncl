let decimal = { n = -9, u = -6, m = -3, "" = 0, k = 3, M = 6, G = 9, T = 12, P = 15, E = 18 } in
let binary = { Ki = 10, Mi = 20, Gi = 30, Ti = 40, Pi = 50, Ei = 60 } in
let pattern = m%"^\+?(\d+\.?\d*|\.\d+)([KMGTPE]i|[eE][+-]?\d{1,3}|[numkMGTPE]?)$"% in
let is_whole = fun value => std.is_number value && std.number.is_integer value in
let is_port = fun value => is_whole value && value >= 1 && value <= 65535 in
{
  # A contract from a test and what to say when it fails.
  Rule = fun message holds =>
    std.contract.from_validator (fun value => if holds value then 'Ok else 'Error { include message }),

  OneOf = fun choices =>
    Rule "expected one of %{std.string.join ", " choices}" (fun value => std.array.elem value choices),

  ExactlyOne = fun keys =>
    Rule "needs exactly one of %{std.string.join ", " keys}" (fun value =>
      std.array.length (std.array.filter (fun key => std.record.has_field key value) keys) == 1
    ),

  AtLeast = fun least =>
    Rule "expected a whole number of at least %{least}" (fun value => is_whole value && value >= least),

  Name = std.string.NonEmpty,
  Count = AtLeast 0,
  # Null leaves the count to an autoscaler.
  Replicas = Rule "expected a whole number, or null" (fun value => value == null || (is_whole value && value >= 0)),
  TextMap = { _ | String },
  PassedOn = { .. },
  Protocol = OneOf ["TCP", "UDP", "SCTP"],
  Port = Rule "a port must be between 1 and 65535" is_port,
  PortOrName =
    Rule "a port must be between 1 and 65535, or be a name" (fun value =>
      is_port value || (std.is_string value && std.string.is_match "[a-z]" value)
    ),
  Quantity =
    Rule "expected a quantity, such as 250m, 2 or 512Mi" (fun value =>
      if std.is_number value then value >= 0 else std.is_string value && std.string.is_match pattern value
    ),
  Metadata = {
    name | Name,
    namespace | Name | optional,
    labels | TextMap | optional,
    annotations | TextMap | optional,
  },

  # Nickel's numbers are exact fractions, so amounts compare without rounding.
  amount_of = fun quantity =>
    if std.is_number quantity then
      quantity
    else
      let [digits, unit] = (std.string.find pattern quantity).groups in
      let scale =
        if std.record.has_field unit binary then
          std.number.pow 2 binary."%{unit}"
        else if std.record.has_field unit decimal then
          std.number.pow 10 decimal."%{unit}"
        else
          std.string.to_number "1%{unit}"
      in
      std.string.to_number (std.string.replace_regex m%"\.$"% "" "0%{digits}") * scale,
}
