import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import { allows, type Place } from '../../model/access/coverage.js';
import type { Permission } from '../../model/access/grants.js';
import type { Me } from '../../model/api/resources.js';

export const Viewer = createContext<Me>({ name: '', groups: [], grants: [] });

/** Only decides what is offered. The server decides what is done. */
export function useMay(): (wanted: Permission, place: Place) => boolean {
  const { grants } = useContext(Viewer);
  return (wanted, place) => allows(grants, wanted, place);
}
