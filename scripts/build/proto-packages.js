import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/** Writes out the type of each field and method in full, and drops the options that only other languages read. */
function qualify(member) {
  for (const field of member.fieldsArray ?? [])
    field.type = field.resolve().resolvedType?.fullName ?? field.type;
  for (const method of member.methodsArray ?? []) {
    method.requestType = method.resolve().resolvedRequestType.fullName;
    method.responseType = method.resolvedResponseType.fullName;
    method.options = method.parsedOptions = undefined;
  }
  member.nestedArray?.forEach(qualify);
}

/** Temporal's protocol in the form that `lazyRoot` takes. */
export function protoPackages() {
  const protobuf = require('protobufjs/light.js');
  // A copy, because the SDK may be using the original in this process.
  const root = protobuf.Root.fromJSON(protobuf.Namespace.prototype.toJSON.call(require('@temporalio/proto')));
  const packages = {};
  const collect = (namespace) => {
    for (const member of namespace.nestedArray) {
      if (member.constructor === protobuf.Namespace) collect(member);
      else if (!(member instanceof protobuf.Field)) {
        qualify(member);
        const path = namespace.fullName.slice(1);
        (packages[path] ??= {})[member.name] = member.toJSON();
      }
    }
  };
  collect(root);
  return Object.fromEntries(
    Object.entries(packages).map(([path, members]) => [path, JSON.stringify(members)]),
  );
}
