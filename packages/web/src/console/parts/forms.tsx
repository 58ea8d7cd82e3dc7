// Forms and dialogs that change something. Each shows why it failed, ignores a second submit while busy, and is
// disabled for a key without the needed role.
import type { Admin } from '@earshot/client/admin';
import type { KeyRole } from '@earshot/protocol/roles';
import { type ComponentChildren, Fragment, type VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useAccess, useRole } from '../access.ts';
import { findPlayer } from '../find-player.ts';
import { problemIn } from '../problems.ts';

/** A form's values. */
export interface Fields {
  text(name: string): string;
  /** Undefined if blank. */
  optional(name: string): string | undefined;
  /** Undefined if blank. */
  number(name: string): number | undefined;
  has(name: string): boolean;
  /** The entries of a list with commas between them. */
  list(name: string): string[];
  /** The id of the player in a `PlayerField`. */
  player(name: string): Promise<string>;
  data: FormData;
  /** An idempotency key. It stays the same until these values are accepted, so a retry sends a message once. */
  key: string;
}

interface ChangeProps<Result> {
  /** What the submit button says. */
  verb: string;
  /** The notice that is shown on success. A form that changes nothing has none. */
  done?: string | ((result: Result) => string);
  run(admin: Admin, fields: Fields): Promise<Result>;
  /** The lowest role that may make the change; `moderator` by default. */
  needs?: KeyRole;
  isDangerous?: boolean;
  children?: ComponentChildren;
}

interface FormProps<Result> extends ChangeProps<Result> {
  look?: 'fields' | 'inline';
  /** For a form that edits something: it keeps its values after a submit, and warns before edits are lost. */
  keepsValues?: boolean;
  /** The field that a submit empties. Without it, the whole form starts again. */
  clears?: string;
  onClose?(): void;
}

export function Form<Result>({
  verb,
  done,
  run,
  needs = 'moderator',
  isDangerous,
  children,
  look = 'fields',
  keepsValues,
  clears,
  onClose,
}: FormProps<Result>): VNode {
  const { admin, changed } = useAccess();
  const isAllowed = useRole(needs);
  const [{ isBusy, problem }, setState] = useState<{ isBusy?: boolean; problem?: string }>({});
  const [round, setRound] = useState(0);
  const keys = useRef(new Map<string, string>());

  async function onSubmit(event: SubmitEvent): Promise<void> {
    event.preventDefault();
    if (isBusy) return;
    const form = event.target as HTMLFormElement;
    setState({ isBusy: true });
    try {
      const result = await run(admin, fieldsOf(form, admin, keys.current));
      keys.current.clear();
      setState({});
      if (done === undefined) return;
      form.removeAttribute('data-unsaved');
      if (clears) inputOf(form, clears).value = '';
      else if (!keepsValues && !onClose) setRound(round + 1);
      onClose?.();
      changed(typeof done === 'string' ? done : done(result));
    } catch (error) {
      const { text, field } = problemIn(form, error as Error);
      setState({ problem: text });
      field?.focus();
    }
  }

  return (
    <form
      onSubmit={onSubmit}
      onInput={({ currentTarget }) => currentTarget.toggleAttribute('data-unsaved', !!keepsValues)}
    >
      <fieldset class={look} disabled={!isAllowed}>
        <Fragment key={round}>{children}</Fragment>
        <div class="actions">
          {onClose && (
            <button type="button" onClick={onClose}>
              Cancel
            </button>
          )}
          <button
            type="submit"
            class={isDangerous ? 'danger' : look === 'fields' ? 'primary' : ''}
            aria-disabled={isBusy}
          >
            {verb}
          </button>
        </div>
        {problem && (
          <p role="alert" class="problem">
            {problem}
          </p>
        )}
      </fieldset>
    </form>
  );
}

function inputOf(form: HTMLFormElement, name: string): HTMLInputElement {
  return form.elements.namedItem(name) as HTMLInputElement;
}

function fieldsOf(form: HTMLFormElement, admin: Admin, keys: Map<string, string>): Fields {
  const data = new FormData(form);
  const text = (name: string): string => `${data.get(name) ?? ''}`;
  const values = JSON.stringify([...data]);
  // `crypto.randomUUID` is missing on plain HTTP.
  if (!keys.has(values)) keys.set(values, crypto.getRandomValues(new Uint32Array(4)).join('-'));
  return {
    text,
    optional: (name) => text(name).trim() || undefined,
    number: (name) => (text(name) === '' ? undefined : Number(text(name))),
    has: (name) => data.has(name),
    list: (name) =>
      text(name)
        .split(',')
        .flatMap((entry) => entry.trim() || []),
    player: async (name) => inputOf(form, name).dataset.player || findPlayer(admin, text(name)),
    data,
    key: keys.get(values)!,
  };
}

/** A button that asks for confirmation in a dialog before it changes anything. */
export function ConfirmButton<Result>({ title, ...change }: ChangeProps<Result> & { title: string }): VNode {
  const [isOpen, setOpen] = useState(false);
  const isAllowed = useRole(change.needs ?? 'moderator');
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), [isOpen]);
  return (
    <>
      <button
        type="button"
        class={change.isDangerous ? 'small danger' : 'small'}
        disabled={!isAllowed}
        onClick={() => setOpen(true)}
      >
        {change.verb}
      </button>
      {isOpen && (
        <dialog ref={dialog} aria-label={title} onClose={() => setOpen(false)}>
          <h2>{title}</h2>
          <Form {...change} onClose={() => dialog.current?.close()} />
        </dialog>
      )}
    </>
  );
}
