import { type ComponentChildren, Fragment, type VNode } from 'preact';
import { useRef, useState } from 'preact/hooks';
import { Notice } from '../parts/states.js';

interface ReviewProps {
  /** The digest of the plan that waits for approval: as `children` have drawn it, and as the server last said. */
  drawn?: string | null;
  asked?: string | null;
  /** Gets the digest to vote with, for as long as that is the one which the reader has before them. */
  decision?: false | ((planDigest?: string) => VNode);
  aside: ComponentChildren;
  children: ComponentChildren;
}

/** What there is to read, and after it the decision. A vote is on the plan that was first drawn, until the reader turns to another. */
export function Review({ drawn, asked, decision, aside, children }: ReviewProps): VNode {
  const [read, setRead] = useState<string>();
  if (drawn && !read) setRead(drawn);
  const [start, end] = [useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const turnToNewPlan = (): void => {
    setRead(drawn ?? read);
    start.current?.focus();
  };
  return (
    <div class="review">
      <div class="evidence" ref={start} tabIndex={-1}>
        {asked && read && asked !== read && (
          <Notice tone="warn" title="The plan has changed since you opened it">
            <p>Nothing can be approved here until you have turned to the new one.</p>
            <button onClick={turnToNewPlan} disabled={drawn !== asked}>
              Read the new plan
            </button>
          </Notice>
        )}
        {decision && (
          <button class="jump" onClick={() => end.current?.focus()}>
            Skip to the decision
          </button>
        )}
        {/* A filter that was set for one plan must not hide a part of the next. */}
        <Fragment key={read}>{children}</Fragment>
      </div>
      <div class="aside" ref={end} tabIndex={-1}>
        {decision && decision(read === drawn && read === asked ? read : undefined)}
        {aside}
      </div>
    </div>
  );
}
