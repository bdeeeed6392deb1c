// Stands in for the root of @temporalio/proto inside the CLI's bundle. The real one builds about a thousand message
// types when it loads, and a command uses a few dozen. This one builds each when it is first asked for.
import protobuf from 'protobufjs/light.js';

/** `packages` holds, by name, the JSON text of each package's messages, enumerations and services. */
export function lazyRoot(packages) {
  const root = new protobuf.Root();
  // By these two the SDK recognises a root.
  const facade = { constructor: protobuf.Root, lookupType: (name) => root.lookupType(`.${name}`) };
  for (const [path, text] of Object.entries(packages)) {
    const namespace = root.define(path);
    const unbuilt = once(() => new Map(Object.entries(JSON.parse(text))));
    const built = namespace.get.bind(namespace);
    // Fields name their types in full, so every look-up comes through here.
    namespace.get = (name) => {
      const json = isMember(name) && unbuilt().get(name);
      if (json) {
        unbuilt().delete(name);
        namespace.addJSON({ [name]: json });
        built(name)._resolveFeaturesRecursive('proto3');
      }
      return built(name);
    };

    const holder = path.split('.').reduce((parent, name) => (parent[name] ??= {}), facade);
    const member = (name) => service(root, unbuilt().get(name)) ?? exposed(namespace.get(name));
    Object.setPrototypeOf(
      holder,
      new Proxy({}, { get: (_, name) => (isMember(name) ? member(name) : undefined) }),
    );
  }
  return facade;
}

/** The names of packages are in lower case. */
const isMember = (name) => typeof name === 'string' && /^[A-Z]/.test(name);

function once(make) {
  let value;
  return () => (value ??= make());
}

const exposed = (member) => (member instanceof protobuf.Enum ? member.values : member);

/** Undefined unless the member is a service. protobufjs's own would build the types of all its methods at once. */
function service(root, { methods } = {}) {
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
