// Stands in for @temporalio/proto inside the CLI's bundle. The real one builds over a thousand message types as it
// loads, and then generates and compiles five functions for each that is used, which costs more than a small deploy.
// This one reads tables, and only those of the types that a command touches.
import { messageClass } from './message.js';

/** Gives `holder` a property for each member of a table, built when first read. Members' names are in upper case. */
function withMembers(holder, table, build) {
  const get = (parent, name) => {
    const description = /^[A-Z]/.test(String(name)) ? table()[name] : undefined;
    if (!description) return parent[name];
    return Object.defineProperty(holder, name, { value: build(description) })[name];
  };
  return Object.setPrototypeOf(holder, new Proxy(Object.getPrototypeOf(holder), { get }));
}

function service(methods, typeNamed) {
  const method = (send, name) => async (request) => {
    const [requestType, responseType] = methods[name].map(typeNamed);
    const bytes = requestType.encode(request).finish();
    const answer = await new Promise((resolve, reject) =>
      send({ name }, bytes, (error, response) => (error ? reject(error) : resolve(response))),
    );
    return responseType.decode(answer);
  };
  const entry = (send, name) => [name[0].toLowerCase() + name.slice(1), method(send, name)];
  return { create: (send) => Object.fromEntries(Object.keys(methods).map((name) => entry(send, name))) };
}

/** `packages` comes from tables.js, and lists each package after its parent. */
export function protocolRoot(packages) {
  const root = {};
  const named = (path) => path.split('.').reduce((holder, name) => holder[name], root);

  function build({ values, methods, nested, ...message }) {
    if (values)
      return Object.assign(
        Object.fromEntries(Object.entries(values).map(([name, id]) => [id, name])),
        values,
      );
    if (methods) return service(methods, named);
    const type = messageClass(message, named);
    return nested ? withMembers(type, () => nested, build) : type;
  }

  for (const [path, text] of Object.entries(packages)) {
    let table;
    const at = path.lastIndexOf('.');
    const parent = at < 0 ? root : named(path.slice(0, at));
    parent[path.slice(at + 1)] = withMembers({}, () => (table ??= JSON.parse(text)), build);
  }
  return root;
}
