import { expect, test } from 'vitest';
import { invalidInput } from '../../../model/failure.js';
import { withoutToken } from '../../../model/tenant/keyspace.js';

test('the error of a render keeps its type and its words, without the token', () => {
  const error = invalidInput({ place: 'secret.yaml:4', cause: 'cannot read "hunter22" as a number' });
  expect(withoutToken(error, 'hunter22')).toMatchObject({
    type: 'InvalidInput',
    message: 'secret.yaml:4: cannot read "(masked)" as a number',
    problems: [{ cause: 'cannot read "(masked)" as a number' }],
  });
});
