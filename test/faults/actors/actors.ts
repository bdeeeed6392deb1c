import type { Dice } from '../dice.js';
import type { World } from '../world/world.js';
import type { Actor } from './actor.js';
import { EmbeddedActor } from './embedded.js';
import { FollowerActor } from './follower.js';
import { HelmActor } from './helm.js';
import { client, events, LifecycleActor, resource } from './lifecycle.js';
import { PromotionActor } from './promotion.js';
import { RegistryActor } from './registry.js';
import { ReleaseActor } from './release.js';
import { RollActor } from './roll.js';
import { SequenceActor, stack, stages } from './sequence.js';

export async function actorsIn(world: World, dice: (name: string) => Dice): Promise<Actor[]> {
  return [
    new ReleaseActor(world, 'red', dice('red')),
    new ReleaseActor(world, 'green', dice('green')),
    new ReleaseActor(world, 'served', dice('served'), await world.server.connect()),
    new SequenceActor(world, dice('stages'), stages(world)),
    new SequenceActor(world, dice('stack'), stack(world)),
    new PromotionActor(world),
    new FollowerActor(world, dice('follower'), 'client'),
    new FollowerActor(world, dice('watched'), 'resource'),
    new HelmActor(world),
    new EmbeddedActor(world, dice('embedded')),
    new LifecycleActor(world, dice('client'), client),
    new LifecycleActor(world, dice('events'), events(world, dice('sources'))),
    new LifecycleActor(world, dice('resource'), resource),
    new RollActor(world),
    new RegistryActor(world, dice('registry')),
  ];
}
