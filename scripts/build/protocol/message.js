import protobuf from 'protobufjs/minimal.js';

const { Reader, Writer, util } = protobuf;

const DELIMITED = 2;
const WIRE_TYPES = {
  string: 2,
  bytes: 2,
  double: 1,
  fixed64: 1,
  sfixed64: 1,
  float: 5,
  fixed32: 5,
  sfixed32: 5,
};
const wireTypeOf = ({ message, scalar }) => (message ? DELIMITED : (WIRE_TYPES[scalar] ?? 0));
const tagOf = (id, wireType) => ((id << 3) | wireType) >>> 0;

function defaultOf({ scalar, optional }) {
  if (!scalar || optional) return null;
  if (scalar.endsWith('64')) return util.Long.fromNumber(0, /^(uint|fixed)/.test(scalar));
  return { string: '', bytes: util.emptyArray, bool: false }[scalar] ?? 0;
}

const isDefault = (value) => !value || value.length === 0 || value.isZero?.() === true;

/** A class that stands in for protobufjs's own of that message. `typeNamed` gives the classes of its fields. */
export function messageClass({ fields, oneofs = {} }, typeNamed) {
  const byId = new Map(fields.map((field) => [field.id, field]));
  const collections = fields.filter(({ key, list }) => key || list);

  function write(writer, id, field, value) {
    writer.uint32(tagOf(id, wireTypeOf(field)));
    if (field.message) typeNamed(field.message).encode(value, writer.fork()).ldelim();
    else writer[field.scalar](value);
  }

  function writeField(writer, field, value) {
    if (field.key) {
      for (const [key, entry] of Object.entries(value)) {
        write(writer.uint32(tagOf(field.id, DELIMITED)).fork(), 1, { scalar: field.key }, key);
        write(writer, 2, field, entry);
        writer.ldelim();
      }
    } else if (field.list && wireTypeOf(field) !== DELIMITED && value.length > 0) {
      writer.uint32(tagOf(field.id, DELIMITED)).fork();
      for (const entry of value) writer[field.scalar](entry);
      writer.ldelim();
    } else if (field.list) {
      for (const entry of value) write(writer, field.id, field, entry);
    } else if (field.message || field.presence || !isDefault(value)) {
      write(writer, field.id, field, value);
    }
  }

  const read = (reader, { message, scalar }) =>
    message ? typeNamed(message).decode(reader.bytes()) : reader[scalar]();

  function readField(reader, wireType, field, into) {
    if (field.key) {
      const { key, value } = (field.entry ??= entryClass(field, typeNamed)).decode(reader.bytes());
      const entry = value ?? typeNamed(field.message).create();
      Object.defineProperty(into[field.name], key, {
        value: entry,
        enumerable: true,
        writable: true,
        configurable: true,
      });
    } else if (field.list && wireType !== wireTypeOf(field)) {
      const packed = Reader.create(reader.bytes());
      while (packed.pos < packed.len) into[field.name].push(read(packed, field));
    } else if (field.list) {
      into[field.name].push(read(reader, field));
    } else {
      into[field.name] = read(reader, field);
    }
  }

  class Message {
    constructor(given = {}) {
      for (const { name, key } of collections) this[name] = key ? {} : [];
      for (const [name, value] of Object.entries(given))
        if (value !== null && value !== undefined) this[name] = value;
    }

    static create(given) {
      return new Message(given);
    }

    static encode(message, writer = Writer.create()) {
      for (const field of fields) {
        const value = Object.hasOwn(message, field.name) ? message[field.name] : undefined;
        if (value !== null && value !== undefined) writeField(writer, field, value);
      }
      return writer;
    }

    static decode(bytes) {
      const message = new Message();
      for (const reader = Reader.create(bytes); reader.pos < reader.len;) {
        const tag = reader.uint32();
        const field = byId.get(tag >>> 3);
        if (field) readField(reader, tag & 7, field, message);
        else reader.skipType(tag & 7);
      }
      return message;
    }
  }

  for (const field of fields) Message.prototype[field.name] = defaultOf(field);
  for (const [name, members] of Object.entries(oneofs)) {
    Object.defineProperty(Message.prototype, name, {
      get: util.oneOfGetter(members),
      set: util.oneOfSetter(members),
    });
  }
  return Message;
}

/** On the wire, each entry of a map is a message of two fields. */
function entryClass({ key, message, scalar }, typeNamed) {
  const fields = [
    { id: 1, name: 'key', scalar: key },
    { id: 2, name: 'value', message, scalar },
  ];
  return messageClass({ fields }, typeNamed);
}
