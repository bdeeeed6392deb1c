import { createRequire } from 'node:module';

const require = createRequire(import.meta.url);

/** Temporal's protocol as plain tables: for each package, the JSON text of its members. `root.js` reads them. */
export function protocolTables() {
  const protobuf = require('protobufjs/light.js');
  // A copy, because the SDK may be using the original in this process.
  const root = protobuf.Root.fromJSON(protobuf.Namespace.prototype.toJSON.call(require('@temporalio/proto')));
  const nameOf = (type) => type.fullName.slice(1);

  function describeField(field) {
    const isMessage = field.resolvedType instanceof protobuf.Type;
    const scalar = field.resolvedType ? 'int32' : field.type;
    return {
      id: field.id,
      name: field.name,
      ...(isMessage ? { message: nameOf(field.resolvedType) } : { scalar }),
      key: field.keyType,
      list: field.repeated || undefined,
      // A field with presence is sent even when it holds the default.
      presence: (!isMessage && field.hasPresence) || undefined,
      optional: field.options?.proto3_optional,
    };
  }

  function describe(member) {
    if (member instanceof protobuf.Enum) return { values: member.values };
    if (member instanceof protobuf.Service) {
      const typesOf = (method) => [method.resolvedRequestType, method.resolvedResponseType].map(nameOf);
      return {
        methods: Object.fromEntries(member.methodsArray.map((method) => [method.name, typesOf(method)])),
      };
    }
    return {
      fields: member.fieldsArray.toSorted((a, b) => a.id - b.id).map(describeField),
      oneofs: member.oneofs && Object.fromEntries(member.oneofsArray.map(({ name, oneof }) => [name, oneof])),
      nested: member.nested && membersOf(member),
    };
  }

  const isPackage = (member) => member.constructor === protobuf.Namespace;
  const isMember = (member) => !isPackage(member) && !(member instanceof protobuf.Field);
  const membersOf = (parent) =>
    Object.fromEntries(parent.nestedArray.filter(isMember).map((each) => [each.name, describe(each)]));
  const packagesIn = (parent) =>
    parent.nestedArray.filter(isPackage).flatMap((each) => [each, ...packagesIn(each)]);

  // The worker's own protocol is no business of a client.
  const needed = packagesIn(root).filter((each) => !nameOf(each).startsWith('coresdk'));
  return Object.fromEntries(needed.map((each) => [nameOf(each), JSON.stringify(membersOf(each))]));
}
