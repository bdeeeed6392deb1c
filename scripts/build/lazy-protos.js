// Stands in for the root of @temporalio/proto inside the CLI's bundle. The real one builds about a thousand message
// types when it loads, and a command uses a few dozen. This one builds each when it is first asked for.
import protobuf from 'protobufjs/light.js';

/** `packages` holds, by package and then by name, the JSON text of each message, enumeration and service. */
export function lazyRoot(packages) {
  const root = new protobuf.Root();
  // By these two the SDK recognises a root.
  const facade = { constructor: protobuf.Root, lookupType: (name) => root.lookupType(`.${name}`) };
  for (const [path, members] of Object.entries(packages)) {
    const namespace = root.define(path);
    const built = namespace.get.bind(namespace);
    // Fields name their types in full, so every look-up comes through here.
    namespace.get = (name) => {
      const json = members[name];
      if (json && !built(name)) {
        members[name] = undefined;
        namespace.addJSON({ [name]: JSON.parse(json) });
        built(name)._resolveFeaturesRecursive('proto3');
      }
      return built(name);
    };

    const holder = path.split('.').reduce((parent, name) => (parent[name] ??= {}), facade);
    for (const [name, json] of Object.entries(members)) {
      const build = () => service(root, JSON.parse(json)) ?? exposed(namespace.get(name));
      let value;
      Object.defineProperty(holder, name, { enumerable: true, get: () => (value ??= build()) });
    }
  }
  return facade;
}

const exposed = (member) => (member instanceof protobuf.Enum ? member.values : member);

/** Undefined unless the member is a service. protobufjs's own would build the types of all its methods at once. */
function service(root, { methods }) {
  const method = (send, name) => async (request) => {
    const { requestType, responseType } = methods[name];
    const bytes = root.lookupType(requestType).encode(request).finish();
    const answer = await new Promise((resolve, reject) =>
      send({ name }, bytes, (error, response) => (error ? reject(error) : resolve(response))),
    );
    return root.lookupType(responseType).decode(answer);
  };
  const create = (send) =>
    Object.fromEntries(Object.keys(methods).map((name) => [protobuf.util.lcFirst(name), method(send, name)]));
  return methods && { create };
}
