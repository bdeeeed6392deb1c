/** JSON in DynamoDB's typed notation. */
function typed(value: unknown): object {
  if (value === null) return { NULL: true };
  if (Array.isArray(value)) return { L: value.map(typed) };
  if (typeof value === 'object') return { M: image(value) };
  if (typeof value === 'number') return { N: String(value) };
  return typeof value === 'boolean' ? { BOOL: value } : { S: value };
}

function image(item: object): object {
  return Object.fromEntries(Object.entries(item).map(([key, value]) => [key, typed(value)]));
}

/** The record of one write to an item, from a stream of both images. */
export function streamRecord(before: object | undefined, after: object | undefined) {
  return {
    eventID: '1',
    eventName: before ? (after ? 'MODIFY' : 'REMOVE') : 'INSERT',
    eventSource: 'aws:dynamodb',
    dynamodb: {
      OldImage: before && image(before),
      NewImage: after && image(after),
      StreamViewType: 'NEW_AND_OLD_IMAGES',
    },
  };
}
